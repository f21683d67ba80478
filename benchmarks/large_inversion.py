"""Invert three stacks that need several times the memory budget, which is 2 GB here."""

import tempfile
from pathlib import Path

import numpy as np
from invert import write_line
from rows import command, row

import velostudio as vs

SMALL, MARGINS = (128, 96, 96), ((0, 0), (0, 272), (0, 272))

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = write_line(folder, SMALL)[0]
        for file in set(folder.glob("*.npy")) - {folder / "wavelet.npy"}:
            np.save(file, np.pad(np.load(file), MARGINS, "symmetric"))
        seconds, peak = command(*options, "--members", 2, "--memory", 2)
        result = vs.read_result(folder / "r.h5")
        shape = " × ".join(map(str, result.grid.shape))
        row(f"2 members of {shape}", "Command", f"{seconds / 60:.1f} min, {peak:.1f} GB", result.notes[-1])
