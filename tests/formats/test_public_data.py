"""Real files, against readings that share no code with ours."""

import lasio
import numpy as np
import pytest
import segyio

import velostudio as vs
from velostudio.formats.horizons import read_horizons
from velostudio.formats.options import ReadOptions

CUBES = """delay_scalar.sgy f3.sgy f3_float64_lsb.sgy f3_ibm_float.sgy f3_int8.sgy f3_lsb.sgy f3_with_dead_traces.sgy
multi_text.sgy penobscot_xl1155.sgy petrel_time_cube.sgy small.sgy small_hole.sgy small_negative_start.sgy
small_reverse_inlines.sgy volve_depth_inline10117.sgy volve_geometry_4_samples.sgy volve_migration_velocity_depth.sgy
volve_time_arbitrary_line.sgy xtgeo_complete.segy xtgeo_missing_traces.segy xtgeo_synthetic.segy"""
SONICS = {
    "P-135.las": ("DT", 304_800),
    "f3_F02-1.las": ("DT", 1e6),
    "f3_F03-02_composite.las": ("DT", 304_800),
    "f3_F03-4.las": ("DT", 1e6),
    "f3_F06-1.las": ("DT", 1e6),
    "kansas_wrapped_feet.las": ("ACTC", 304_800),
    "penobscot_L-30.las": ("DT", 304_800),
    "volve_15_9-19_SR.las": ("AC", 304_800),
    "volve_15_9-F-1.las": ("AC", 304_800),
    "volve_15_9-F-1_B.las": ("AC", 304_800),
}


@pytest.mark.parametrize("name", CUBES.split())
def test_segy_agrees_with_segyio(shared, name):
    volume = vs.read_image(shared / "segy" / name)
    grid = volume.grid
    with segyio.open(shared / "segy" / name, ignore_geometry=True, endian="little" if "lsb" in name else "big") as file:
        inline, crossline = file.attributes(189)[:], file.attributes(193)[:]
        if not inline.any():
            inline, crossline = np.full(file.tracecount, grid.inlines[0]), grid.crosslines
        traces = np.searchsorted(grid.inlines, inline), np.searchsorted(grid.crosslines, crossline)
        np.testing.assert_array_equal(volume.read()[:, *traces].T, file.trace.raw[:].astype(np.float32))
        assert grid.live.sum() == file.tracecount
        if file.header[0][181] > 10_000:
            assert grid.x[traces][0] == pytest.approx(file.header[0][181] / abs(file.header[0][71]))
        if "geometry" not in name:
            np.testing.assert_allclose(grid.z * grid.z_display_scale, file.samples)


def test_revision_2_with_header_extensions_holds_the_small_cube(shared):
    np.testing.assert_allclose(
        vs.read_image(shared / "segy/rotated_rev2.sgy").read(), vs.read_image(shared / "segy/small.sgy").read()
    )


@pytest.mark.parametrize("name", ["shot_gather.sgy", "small_prestack.sgy", "small_prestack_reverse_crosslines.sgy"])
def test_gathers_are_refused(shared, name):
    with pytest.raises(vs.InputError, match="gathers"):
        vs.read_image(shared / "segy" / name)


@pytest.mark.parametrize("name", SONICS)
def test_logs_agree_with_lasio(shared, name):
    las, (curve, constant) = lasio.read(shared / "wells" / name), SONICS[name]
    well, order = vs.read_well(shared / "wells" / name), las.index.argsort()
    sonic, kept = las[curve][order], np.isfinite(well.vp)
    np.testing.assert_allclose(well.md, las.index[order] * (0.3048 if las.curves[0].unit == "FT" else 1))
    np.testing.assert_allclose(well.vp[kept], constant / sonic[kept])
    assert kept.sum() > 0.97 * (sonic > 0).sum()


@pytest.mark.parametrize(
    ("name", "skipped", "delimiter", "tvd_column"),
    [
        ("deviation_md_inc_azi.csv", 1, ",", 3),
        ("volve_15_9-F-1_deviation.txt", 2, None, 3),
        ("volve_15_9-F-1_B_deviation.txt", 2, None, 3),
        ("volve_15_9-F-12_deviation_petrel.asc", 17, None, 4),
    ],
)
def test_minimum_curvature_reproduces_each_surveys_own_depths(shared, name, skipped, delimiter, tvd_column):
    table = np.loadtxt(shared / "wells" / name, skiprows=skipped, delimiter=delimiter, usecols=range(7))
    path = vs.read_well(shared / "wells/f3_F06-1.las", deviation=shared / "wells" / name).trajectory
    np.testing.assert_allclose(path.at(table[:, 0])[2], table[:, tvd_column], atol=0.3)


@pytest.mark.parametrize("name", ["F02-1", "F03-4", "F06-1"])
def test_f3_tables_attach_to_their_wells(shared, name):
    tables = {
        option: shared / f"wells/f3_{name}_{part}.txt"
        for option, part in (("deviation", "track"), ("checkshot", "checkshot"), ("tops", "tops"))
    }
    well, times = vs.read_well(shared / f"wells/f3_{name}.las", **tables), np.loadtxt(tables["checkshot"])
    np.testing.assert_allclose(
        np.interp(times[:, 0], well.checkshot.md, 2 * well.checkshot.one_way_time), times[:, 1], atol=2e-3
    )
    assert well.tops["FS11"] == {"F02-1": 612.9, "F03-4": 510.52, "F06-1": 589.14}[name]


def test_volve_and_penobscot_tables_attach_to_their_wells(shared):
    wells = shared / "wells"
    assert vs.read_well(wells / "penobscot_L-30.las", tops=wells / "penobscot_L-30_tops.txt").tops["Wyandot"] == 867.156
    assert vs.read_well(wells / "volve_15_9-F-1_B.las", tops=wells / "volve_tops.csv").tops["Seabed"] == 146
    checked = vs.read_well(wells / "volve_15_9-19_SR.las", kb=25, checkshot=wells / "volve_15_9-19_SR_checkshot.txt")
    assert (checked.checkshot.md[-1], checked.checkshot.one_way_time[-1]) == pytest.approx((3089.5, 1.3289))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("f3_segment_xy_ilxl.dat", 4),
        ("f3_segment_xyz.dat", 2),
        ("f3_two_horizons_ilxl.dat", 3),
        ("top_heimdal_ilxl.txt", 2),
    ],
)
def test_point_horizons_agree_with_numpy(shared, name, column):
    z = np.concatenate([horizon.z for horizon in read_horizons(shared / "horizons" / name, ReadOptions())])
    np.testing.assert_allclose(np.sort(z), np.sort(np.loadtxt(shared / "horizons" / name, usecols=column)))


def test_one_surface_in_zmap_and_rotated_irap_is_in_one_place(shared):
    from scipy.spatial import KDTree

    zmap, irap = (vs.read_horizon(shared / "horizons" / name) for name in ("reek_top.zmap", "reek_top_irap_ascii.fgr"))
    distance, nearest = KDTree(irap.xy).query(zmap.xy)
    assert (distance < 15).mean() > 0.9
    assert np.median(np.abs(irap.z[nearest] - zmap.z)) < 0.5


def test_binary_irap_has_its_stated_nodes(shared):
    horizon = vs.read_horizon(shared / "horizons/drogon_top_volantis_irap_binary.gri")
    step = complex(*(horizon.xy[1] - horizon.xy[0]))
    assert (len(horizon.z), round(abs(step)), round(np.angle(step, deg=True))) == (175 * 275, 40, 30)
    assert horizon.z[0] == np.frombuffer(bytes.fromhex("44d592c7"), ">f4")[0]
