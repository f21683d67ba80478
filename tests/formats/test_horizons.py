import struct

import numpy as np
import pytest
from samples import rotated_grid

import velostudio as vs
from velostudio.formats.horizons import read_horizons, write_horizon
from velostudio.formats.options import ReadOptions

POINTS = [(500_000.5, 6_000_000, 1000.5), (500_010.5, 6_000_000, 1001), (500_000.5, 6_000_020, 1002)]
XYZ = "".join(f"{x} {y} {z}\n" for x, y, z in POINTS)


def record(layout, *values):
    body = struct.pack(">" + layout, *values)
    return struct.pack(">i", len(body)) + body + struct.pack(">i", len(body))


FILES = {
    "xyz": XYZ + "500010.5 6000020 1e30\n",
    "upward z": "".join(f"{x},{y},{-z}\n" for x, y, z in POINTS),
    "spreadsheet": "Top reservoir;;\r\n;;\r\nEASTING;NORTHING;DEPTH\r\n" + XYZ.replace(" ", ";").replace(".", ","),
    "five columns": "".join(f"{n} 7 {x} {y} {z}\n" for n, (x, y, z) in enumerate(POINTS)),
    "charisma": "".join(f"INLINE :  {n} XLINE :  7 {x} {y} {z}\n" for n, (x, y, z) in enumerate(POINTS)),
    "irap": "-996 2 10 20\n500000.5 500010.5 6000000 6000020\n2 0 500000.5 6000000\n0 0 0 0 0 0 0\n"
    "1000.5 1001 1002 9999900\n",
    "zmap": "! made up\n@top, GRID, 4\n15, 1E+30, , 4, 1\n2, 2, 500000.5, 500010.5, 6000000, 6000020\n"
    "0, 0, 0\n@\n1002 1000.5\n1E+30 1001\n",
    "irap binary": record("2i6f", -996, 2, 500000.5, 0, 6e6, 0, 10, 20)
    + record("i3f", 2, 0, 500000.5, 6e6)
    + record("7i", *[0] * 7)
    + record("4f", 1000.5, 1001, 1002, 9999900),
}


def read(tmp_path, content, **options):
    (tmp_path / "top.dat").write_bytes(content if isinstance(content, bytes) else content.encode())
    return vs.read_horizon(tmp_path / "top.dat", **options)


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_points(tmp_path, kind):
    horizon = read(tmp_path, FILES[kind])
    np.testing.assert_allclose(np.c_[horizon.xy, horizon.z][horizon.z.argsort()], POINTS, rtol=1e-12)


def test_a_file_of_several_horizons_needs_a_name(tmp_path):
    text = '"Top A"\t1\t2\t900\n"Top B"\t1\t2\t950\n'
    with pytest.raises(vs.InputError, match="Top A, Top B"):
        read(tmp_path, text)
    horizon = read(tmp_path, text, key="Top B")
    assert (horizon.lines.tolist(), horizon.z.tolist(), horizon.xy) == ([[1, 2]], [950], None)


def test_a_grid_that_claims_too_many_nodes_is_refused(tmp_path):
    with pytest.raises(vs.InputError, match="claims 2 x 2e"):
        read(tmp_path, FILES["irap"].replace("-996 2", "-996 2000000000"))


@pytest.mark.parametrize("suffix", [".xyz", ".csv", ".dat", ".irap"])
@pytest.mark.parametrize("inline_bin", [25, -25])
def test_a_written_horizon_lands_where_it_was(tmp_path, suffix, inline_bin):
    grid = rotated_grid((2, 4, 5), bins=(inline_bin, 20))
    z = 1000 + np.arange(20.0)
    write_horizon(
        vs.Horizon("top", z, np.stack([grid.x.ravel(), grid.y.ravel()], axis=1)), tmp_path / f"out{suffix}", grid
    )
    np.testing.assert_allclose(vs.read_horizon(tmp_path / f"out{suffix}").on_grid(grid).ravel(), z, atol=0.01)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{x} {y} {z}"),
        ("Top\nX,Y,Z\n", "{x}, {y}, {z}"),
        ("", "INLINE :  {n} XLINE :  7 {x} {y} {z}"),
        ("", "{name} {x} {y} {z}"),
        ("X;Y;Z\n", "{x};{y};{comma}"),
        ("X\tY\tZ\n", "{x}\t{y}\t{gappy}"),
    ],
)
def test_a_long_file_reads_as_it_would_line_by_line(tmp_path, monkeypatch, header, row):
    def text(n):
        z = 1000 + n / 4
        odd = {"name": "Top" + "2" * (n > 25), "comma": str(z).replace(".", ","), "gappy": "-" if n == 20 else z}
        return row.format(n=n, x=500_000.5 + n, y=6_000_000, z=z, **odd)

    def read():
        return [(h.name, h.z.tolist(), h.xy.tolist()) for h in read_horizons(path, ReadOptions())]

    (path := tmp_path / "top.txt").write_text(header + "\n".join(map(text, range(30))) + "\n\n")
    plainly = read()
    monkeypatch.setattr("velostudio.formats.tables._OPENING_LINES", 8)
    assert read() == plainly and sum(len(z) for _, z, _ in plainly) >= 29
