"""Fine-tune on the left half of a section, and build its right half from the prior alone."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from rows import row

import velostudio as vs

KNOWN_ROWS = 16

if __name__ == "__main__":
    section = vs.read_velocity(Path(__file__).parents[2] / "shared/data/models/overthrust_2d.npz")
    middle = section.grid.shape[2] // 2
    left, right = (section.cropped(np.s_[:], np.s_[:], half) for half in (np.s_[:middle], np.s_[middle:]))
    with tempfile.TemporaryDirectory() as folder:
        data, weights = Path(folder, "left.h5"), Path(folder, "tuned.safetensors")
        vs.write_volume(left, data)
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "velostudio", "train", "--data", data, "-o", weights], check=True)
        row("Fine-tuning on the left half of the Overthrust section", "Command", f"{time.perf_counter() - began:.0f} s")
        request = vs.BuildRequest(right, right.grid.z[KNOWN_ROWS - 1])
        tuned, shipped = (vs.score(vs.build(replace(request, model=model)), right) for model in (weights, None))
        figures = [f"MAE {scores.mae:.0f} m/s, cover {scores.cover80:.2f}" for scores in (tuned, shipped)]
        row("Its right half from 16 known rows", "Python", figures[0], f"The shipped weights: {figures[1]}")
