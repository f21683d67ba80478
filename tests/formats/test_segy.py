from dataclasses import replace

import numpy as np
import pytest
import segyio
from samples import ramp, rotated_grid, write_segy

import velostudio as vs
from velostudio.survey.errors import InputError

CUBE, GRID = ramp(), rotated_grid((6, 4, 5))
TRACES = list(np.ndindex(4, 5))
Y, X = np.array(TRACES).T

SAME_SURVEY = {
    "clean": {},
    "lines at 9 and 21": {"lines": (9, 21)},
    "lines at 5 and 21": {"lines": (5, 21)},
    "lines at 221 and 225": {"lines": (221, 225)},
    "lines at 9 and 13": {"lines": (9, 13)},
    "trace counter at 5": {"lines": (221, 225), "header": {5: ("i4", np.arange(20)), 21: ("i4", X)}},
    "crossline sorted": {"traces": [(y, x) for x in range(5) for y in range(4)]},
    "descending": {"traces": TRACES[::-1]},
    "little endian": {"order": "<"},
    "ibm": {"encoding": "ibm"},
    "integers": {"encoding": "i2"},
    "ibm flagged as ieee": {"encoding": "ibm", "binary": {3225: ("u2", 5)}},
    "ieee flagged as ibm": {"binary": {3225: ("u2", 1)}},
    "incomplete binary header": {"binary": {3217: ("u2", 0), 3221: ("u2", 0)}},
    "revision 2 plain metres": {"binary": {3217: ("u2", 0), 3273: ("f8", 20), 3501: ("u1", 2)}},
    "float coordinates": {"header": {181: ("f4", GRID.x[Y, X]), 185: ("f4", GRID.y[Y, X])}},
    "scalar of zero": {"header": {71: ("i2", 0), 181: ("i4", GRID.x[Y, X]), 185: ("i4", GRID.y[Y, X])}},
    "source coordinates": {
        "header": {181: ("i4", 0), 185: ("i4", 0), 73: ("i4", GRID.x[Y, X] * 100), 77: ("i4", GRID.y[Y, X] * 100)}
    },
    "petrel header": {"text": "C 9 Depth min: -100.00 max: 0.00    C29 Trace start time/depth : bytes 109-110"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cube.sgy"


@pytest.mark.parametrize("variation", SAME_SURVEY)
def test_ordinary_variations_read_alike(path, variation):
    volume = vs.read_velocity(write_segy(path, CUBE, **SAME_SURVEY[variation]))
    grid = volume.grid
    np.testing.assert_array_equal(volume.read(), CUBE)
    assert (grid.domain, grid.z_start, grid.z_step) == ("depth", 0, 20)
    assert (grid.inlines.tolist(), grid.crosslines.tolist()) == (GRID.inlines.tolist(), GRID.crosslines.tolist())
    np.testing.assert_allclose([grid.x, grid.y], [GRID.x, GRID.y], atol=1, rtol=0)


@pytest.mark.parametrize("key", [np.s_[2], np.s_[:, 1], np.s_[:, :, 3], np.s_[1:4, ::2, 1:], (2, 1, 3), np.s_[:, 1, 2]])
def test_a_file_slices_like_an_array(path, key):
    np.testing.assert_array_equal(vs.read_image(write_segy(path, CUBE, encoding="ibm")).read(key), CUBE[key])


@pytest.mark.parametrize(("encoding", "flag"), [("ibm", 5), ("f4", 1), ("ibm", 1), ("f4", 5)])
def test_amplitudes_are_decoded_rightly_whatever_the_flag(path, encoding, flag):
    image = np.random.default_rng(0).normal(0, 50, (100, 4, 5)).astype(np.float32)
    read = vs.read_image(write_segy(path, image, encoding=encoding, binary={3225: ("u2", flag)}))
    np.testing.assert_allclose(read.read(), image, rtol=1e-5)


@pytest.mark.parametrize("filler", [-999.25, 0, 1e30, np.nan])
def test_a_filler_under_the_shallow_rows_does_not_change_how_they_are_read(path, filler):
    cube = np.random.default_rng(0).uniform(1500, 2000, (100, 4, 5)).astype(np.float32)
    cube[40:] = filler
    np.testing.assert_array_equal(vs.read_velocity(write_segy(path, cube)).velocities(40), cube[:40])


def test_missing_and_dead_traces_are_nan_and_still_have_positions(path):
    volume = vs.read_velocity(write_segy(path, CUBE, traces=TRACES[1:], header={29: ("i2", [2] + [1] * 18)}))
    assert volume.grid.live.sum() == 18
    assert np.isnan(volume.read()[:, 0, :2]).all()
    assert volume.grid.x[0, 0] == pytest.approx(GRID.x[0, 0], abs=0.02)


def test_a_positive_scalar_multiplies(path):
    grid = vs.read_image(
        write_segy(path, CUBE, header={71: ("i2", 10), 181: ("i4", 100 + X), 185: ("i4", 500 + Y)})
    ).grid
    assert (grid.x[0, 1], grid.y[1, 0]) == (1010, 5010)


@pytest.mark.parametrize(
    ("header", "start"),
    [({109: ("i2", 100)}, 100), ({109: ("i2", 125), 215: ("i2", -10)}, 12.5), ({105: ("i2", -40)}, 40)],
)
def test_first_sample(path, header, start):
    assert vs.read_image(write_segy(path, CUBE, header=header)).grid.z_start == start


def test_an_interval_above_32767_is_unsigned(path):
    assert vs.read_image(write_segy(path, CUBE, rotated_grid(CUBE.shape, dz=40))).grid.z_step == 40


@pytest.mark.parametrize("unit", [1000, 0.3048])
def test_other_velocity_units_are_converted_and_noted(path, unit):
    cube = 2 * CUBE
    volume = vs.read_velocity(write_segy(path, cube / unit))
    np.testing.assert_allclose(volume.read(), cube, rtol=1e-6)
    assert "/s" in volume.notes[0]


def test_feet_become_metres_and_go_back_to_feet(path, tmp_path):
    volume = vs.read_velocity(write_segy(path, CUBE, binary={3255: ("u2", 2)}))
    assert (volume.grid.z_step, volume.grid.bins[0]) == pytest.approx((20 * 0.3048, 25 * 0.3048), abs=1e-3)
    vs.write_volume(volume, tmp_path / "out.sgy")
    with segyio.open(tmp_path / "out.sgy") as file:
        assert (file.bin[3255], file.samples[1], file.header[0][181]) == (2, 20, round(GRID.x[0, 0] * 100))


def test_a_line_needs_no_line_numbers(path):
    assert vs.read_image(write_segy(path, ramp((6, 1, 30)), lines=None)).grid.shape == (6, 1, 30)


@pytest.mark.parametrize(
    ("variation", "question", "answer"),
    [
        ({"binary": {3217: ("u2", 4000)}}, "sample interval is 4 in the binary header and 20", {"z_step": 20}),
        ({"lines": None}, "no line numbers", {"shape": (6, 4, 5)}),
        ({"lines": (233, 237)}, "no line numbers", {"inline_byte": 233, "crossline_byte": 237}),
        ({"header": {109: ("i2", X)}}, "different delays", {"z_start": 0}),
    ],
)
def test_an_ambiguous_file_asks_and_takes_an_answer(path, variation, question, answer):
    write_segy(path, CUBE, **variation)
    with pytest.raises(InputError, match=question):
        vs.read_velocity(path)
    np.testing.assert_array_equal(vs.read_velocity(path, **answer).read(), CUBE)


def test_a_file_that_does_not_state_its_domain_is_not_taken_for_depth(path):
    with pytest.raises(InputError, match="does not say whether"):
        vs.read_velocity(write_segy(path, CUBE, text="")).require_depth()
    assert vs.read_velocity(path, domain="depth").grid.z_step == 20


def test_gathers_are_refused_as_gathers(path):
    write_segy(path, CUBE, traces=sorted(TRACES * 3), header={37: ("i4", [100, 200, 300] * 20)})
    with pytest.raises(InputError, match=r"gathers.*3 offsets"):
        vs.read_image(path)


def test_a_truncated_file_is_refused_as_truncated(path):
    path.write_bytes(write_segy(path, CUBE).read_bytes()[:-10])
    with pytest.raises(InputError, match=r"cube\.sgy: the file is truncated"):
        vs.read_image(path)


def test_absurd_line_numbers_allocate_nothing(path):
    write_segy(path, CUBE, header={189: ("i4", [2**31 - 1, *Y[1:]]), 193: ("i4", [-(2**31), *X[1:]])})
    with pytest.raises(InputError):
        vs.read_image(path)


def test_segyio_reads_back_what_is_written(path):
    cube, live = CUBE.copy(), np.ones((4, 5), bool)
    cube[:, 0, 0], live[0, 0] = np.nan, False
    grid = replace(GRID, z_start=12.5, live=live, datum=7.0)
    vs.write_volume(vs.Volume("domain: time", grid, cube), path)
    with segyio.open(path) as file:
        np.testing.assert_array_equal(segyio.tools.cube(file), np.nan_to_num(cube).transpose(1, 2, 0))
        np.testing.assert_allclose(file.samples, grid.z)
        for byte, expected in {
            189: grid.inlines[Y],
            9: grid.inlines[Y],
            193: grid.crosslines[X],
            21: grid.crosslines[X],
        }.items():
            np.testing.assert_array_equal(file.attributes(byte)[:], expected)
        for byte, expected in {181: grid.x, 73: grid.x, 185: grid.y, 77: grid.y}.items():
            np.testing.assert_allclose(file.attributes(byte)[:] / 100, expected.ravel(), atol=0.006, rtol=0)
        assert [file.header[0][byte] for byte in (29, 37, 71, 89, 105, 117)] == [2, 0, -100, 1, -125, 20000]
        assert [file.bin[byte] for byte in (3225, 3255, 3503)] == [5, 1, 1]
        assert b"DOMAIN: DEPTH" in file.text[0]
    assert path.read_bytes()[3500:3502] == b"\x01\x00"
    again = vs.read_velocity(path)
    assert (again.grid.domain, again.grid.datum, again.grid.z_start) == ("depth", 7, 12.5)
    np.testing.assert_array_equal(again.read(), cube)


def test_coordinates_too_large_for_centimetres_use_decimetres(path):
    vs.write_volume(vs.Volume("far", rotated_grid(CUBE.shape, origin=30_000_000 + 5j), CUBE), path)
    with segyio.open(path) as file:
        assert (file.header[0][71], file.header[0][181]) == (-10, 300_000_000)


def test_an_interval_that_segy_cannot_hold_is_refused_and_the_old_file_kept(path):
    path.write_text("earlier")
    volume = vs.Volume("coarse", rotated_grid(CUBE.shape, dz=40), CUBE)
    with pytest.raises(InputError, match="resample"):
        vs.write_volume(volume, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]
    vs.write_volume(volume, path, step=20)
    np.testing.assert_allclose(vs.read_velocity(path).read()[::2], CUBE, rtol=1e-6)
