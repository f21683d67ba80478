import errno
import os
import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import scipy.io
from samples import ramp, rotated_grid

import velostudio as vs
from velostudio.formats.options import ReadOptions
from velostudio.project.items import read_items

CUBE = ramp()
VOLUME = vs.Volume("ramp", rotated_grid(CUBE.shape), CUBE)


@pytest.mark.parametrize("suffix", [".sgy", ".SEGY", ".h5", ".npy", ".rsf", ".bin"])
def test_values_survive_each_format(tmp_path, suffix):
    vs.write_volume(VOLUME, tmp_path / f"out{suffix}")
    again = vs.read_velocity(tmp_path / f"out{suffix}", shape="6x4x5" if suffix == ".bin" else None)
    np.testing.assert_array_equal(again.read(), CUBE)
    assert again.grid.spacing_assumed == (suffix in (".npy", ".bin"))
    assert again.grid.spacing_assumed or (again.grid.z_step, *again.grid.bins) == pytest.approx(
        (20, 25, 12.5), abs=0.01
    )


def test_vtk_has_each_value_at_its_world_position(tmp_path):
    import pyvista

    vs.write_volume(VOLUME, tmp_path / "out.vts")
    mesh = pyvista.read(tmp_path / "out.vts")
    point = mesh.find_closest_point([VOLUME.grid.x[2, 3], VOLUME.grid.y[2, 3], -80])
    assert mesh["values"][point] == CUBE[4, 2, 3]


def test_cropping_keeps_line_numbers_and_depths(tmp_path):
    vs.write_volume(VOLUME, tmp_path / "part.sgy", inlines=(102, 104), crosslines=(2003, 9999), z=(40, 80))
    part = vs.read_velocity(tmp_path / "part.sgy")
    np.testing.assert_array_equal(part.read(), CUBE[2:5, 1:3, 2:])
    assert (part.grid.z_start, part.grid.inlines[0], part.grid.crosslines[0]) == (40, 102, 2003)


@pytest.mark.parametrize("kind", ["npz", "mat", "mat73"])
def test_the_papers_keys_give_a_velocity_and_an_image(tmp_path, kind):
    arrays, path = {"ref": CUBE * 0, "seis": CUBE - 2000, "v3d": CUBE}, tmp_path / f"model.{kind[:3]}"
    if kind == "mat73":
        with h5py.File(path, "w") as file:
            file.update({key: value.T for key, value in arrays.items()})
    else:
        np.savez(path, **arrays) if kind == "npz" else scipy.io.savemat(path, arrays)
    velocity, image = read_items(path, ReadOptions())
    assert (velocity.is_velocity, image.is_velocity) == (True, False)
    np.testing.assert_array_equal(velocity.data.read(), CUBE)
    np.testing.assert_array_equal(vs.read_image(path).read(), CUBE - 2000)


def test_a_two_dimensional_array_is_a_line(tmp_path):
    np.save(tmp_path / "line.npy", CUBE[:, 0])
    grid = vs.read_velocity(tmp_path / "line.npy", spacing="4,12.5").grid
    assert (grid.shape, grid.z_step, grid.bins[1]) == ((6, 1, 5), 4, 12.5)


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_a_pickle_is_never_loaded(tmp_path, suffix):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    (np.save if suffix == ".npy" else np.savez)(tmp_path / f"bad{suffix}", np.array([[Marker()]]))
    with pytest.raises(vs.InputError, match="of numbers"):
        vs.read_velocity(tmp_path / f"bad{suffix}")
    assert not (tmp_path / "unpickled").exists()


def test_rsf_in_kilometres_with_its_samples_beside_a_moved_header(tmp_path):
    (CUBE[:, 0].T / 1000).astype(">f4").copy().tofile(tmp_path / "v.rsf@")
    header = 'sfspike\n n1=99\nsfwindow\n n1=6 n2=5 d1=0.004 d2=0.0125 o1=0.1 unit1="km" unit2=km\n'
    (tmp_path / "v.rsf").write_text(header + 'in="/gone/v.rsf@" data_format="xdr_float"')
    volume = vs.read_velocity(tmp_path / "v.rsf")
    np.testing.assert_allclose(volume.read()[:, 0], CUBE[:, 0], rtol=1e-6)
    assert (volume.grid.z_start, volume.grid.z_step, volume.grid.bins[1]) == pytest.approx((100, 4, 12.5))


def test_headers_that_claim_absurd_sizes_are_refused(tmp_path):
    (tmp_path / "v.rsf").write_bytes(b"n1=999999 n2=999999 n3=999999 d1=5 unit1=m\x0c\x0c\x04abcd")
    with (tmp_path / "v.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**5,) * 3})
    with h5py.File(tmp_path / "v.h5", "w") as file:
        file.create_dataset("vp", (10**5,) * 3, "f4", chunks=(8, 8, 8))
    for path in list(tmp_path.iterdir()):
        with pytest.raises(vs.InputError, match=path.name):
            vs.read_velocity(path)


def test_a_disk_that_is_full_loses_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    (tmp_path / "out.sgy").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(vs.InputError, match="No space left"):
        vs.write_volume(VOLUME, tmp_path / "out.sgy")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(vs.InputError, match="not enough disk space"):
        vs.write_volume(VOLUME, tmp_path / "out.sgy")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
