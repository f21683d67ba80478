"""Damaged files either read or give a clear error."""

import contextlib
import random

import numpy as np
import pytest
from samples import las_text, position_header, ramp, write_segy

import velostudio as vs
from velostudio.formats.options import ReadOptions
from velostudio.project.describing import describe_file

LAS = las_text(
    np.arange(8.0), {"DT.US/F": 100 + np.arange(8), "RHOB.G/CC": np.full(8, 2.2)}, header=position_header("W", 1, 2)
)
SEEDS = {
    "v.rsf": b'n1=2 n2=2 d1=5 d2=5 unit1="m" data_format="native_float"\x0c\x0c\x04' + np.ones(4, "f4").tobytes(),
    "well.las": LAS.encode(),
    "well.csv": b"MD [m],VP [m/s],X,Y\n10,2000,1,2\n20,2100,1,2\n30,2200,1,2\n",
    "top.dat": b"# X Y Z\n1.5 2 3\n4.5 5 6\n7.5 8 9\n",
    "top.irap": b"-996 2 10 20\n0 10 0 20\n2 0 0 0\n0 0 0 0 0 0 0\n1 2 3 4\n",
    "top.zmap": b"@top, GRID, 4\n15, -99, , 4, 1\n2, 2, 0, 10, 0, 20\n0, 0, 0\n@\n1 2\n3 4\n",
    "deviation": b"MD Inc Azi X Y\n0 0 0 5 5\n100 10 45 6 6\n200 20 50 9 9\n",
    "checkshot": b"MD;TWT\n0;0\n500;0,5\n900;0,8\n",
    "tops": b"Name,MD\nTop A,100\nTop B,200\n",
}
PIECES = [
    b"",
    b"\n",
    b" ",
    b",",
    b";",
    b"\t",
    b'"',
    b"-",
    b"0",
    b"1e999",
    b"nan",
    b"99999999999",
    b"\xff",
    b"\0",
    b"@",
    b"~",
    b".",
]


def damaged(data, rng, places=None):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        if places:
            data[rng.choice(places)] = rng.choice([0, 1, 2, 127, 128, 255, rng.randrange(256)])
        else:
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 3, 12])] = rng.choice(PIECES)
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data


@pytest.mark.parametrize("name", [*SEEDS, "cube.sgy"])
def test_damage_gives_only_clear_errors(tmp_path, name):
    rng, path, places, read = random.Random(name), tmp_path / name, None, 0
    original = SEEDS.get(name) or write_segy(path, ramp()).read_bytes()
    if name == "cube.sgy":
        places = [*range(3216, 3226), *range(3268, 3280), *range(3500, 3510), *range(3600, 3864)]
    (tmp_path / "host.las").write_text(LAS)
    for _ in range(300):
        path.write_bytes(damaged(original, rng, places))
        with contextlib.suppress(vs.InputError):
            describe_file(path, ReadOptions()) if "." in name else vs.read_well(tmp_path / "host.las", **{name: path})
            read += 1
    assert 0 < read < 300
