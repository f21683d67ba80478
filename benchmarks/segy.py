"""Read and write a 2 GB SEG-Y with its headers, beside segysak (pip install segysak). The file is in the page cache."""

import os
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray
from rows import row
from survey import located_grid

import velostudio as vs

SHAPE = (1000, 700, 700)
warnings.simplefilter("ignore")


SECONDS = {}


@contextmanager
def timed(title: str):
    began = time.perf_counter()
    yield
    SECONDS[title] = f"{time.perf_counter() - began:.2f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ("source.sgy", "ours.sgy", "theirs.sgy"))
        line = np.random.default_rng(0).normal(size=(SHAPE[0], 1, SHAPE[2])).astype(np.float32)
        vs.write_volume(vs.Volume("noise", located_grid(SHAPE), np.broadcast_to(line, SHAPE)), source)
        with timed("velostudio, read"):
            volume = vs.read_image(source)
            volume = vs.Volume("noise", volume.grid, volume.read())
        with timed("velostudio, write and sync"):
            vs.write_volume(volume, ours)
        del volume
        ours.unlink()
        lines, coordinates = {"iline": 189, "xline": 193}, {"cdp_x": 181, "cdp_y": 185}
        with timed("segysak, read"):
            dataset = xarray.open_dataset(source, dim_byte_fields=lines, extra_byte_fields=coordinates).load()
        with timed("segysak, write and sync"), theirs.open("ab") as file:
            dataset.seisio.to_segy(theirs, trace_header_map=coordinates, **lines)
            os.fsync(file.fileno())
    for act in ("read", "write and sync"):
        row(
            f"{act.capitalize()} 2.1 GB",
            "Python",
            SECONDS[f"velostudio, {act}"],
            f"segysak: {SECONDS[f'segysak, {act}']}",
        )
