from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ORIGIN, rotated_grid

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.horizon import Horizon
from velostudio.survey.resampling import fill_dead_traces, match_rows, match_traces, resample_rows


def plane(grid):
    return 2000 + 0.5 * (grid.x - ORIGIN.real) - 0.25 * (grid.y - ORIGIN.imag)


@given(st.floats(0, 360), st.sampled_from([25.0, -25.0]), st.integers(0, 5), st.integers(0, 8))
def test_a_trace_is_located_at_its_own_index_on_rotated_and_mirrored_grids(degrees, inline_bin, y, x):
    grid = rotated_grid((2, 6, 9), degrees=degrees, bins=(inline_bin, 12.5))
    np.testing.assert_allclose(grid.locate(grid.x[y, x], grid.y[y, x]), [y, x, 0], atol=1e-6)


def test_distance_outside_a_cube_is_in_metres():
    assert Grid.regular((2, 3, 3), (1, 10, 10)).locate(23, 24)[2] == pytest.approx(5)


def test_a_point_beside_a_crooked_line_projects_onto_it():
    line = replace(
        Grid.regular((2, 1, 5), (1, 10, 10)), x=np.array([[0.0, 10, 20, 20, 20]]), y=np.array([[0.0, 0, 0, 10, 20]])
    )
    np.testing.assert_allclose(line.locate(23, 12), [0, 3.2, 3])


@given(st.floats(0, 360))
def test_a_plane_survives_a_change_of_origin_rotation_and_spacing(degrees):
    source = rotated_grid((1, 30, 30), degrees=0, bins=(40, 40), origin=ORIGIN - 600 - 600j)
    target = rotated_grid((1, 7, 9), degrees=degrees)
    matched = match_traces(plane(source)[None].astype(np.float32), source, target, "source")
    np.testing.assert_allclose(matched[0], plane(target), atol=0.01)


def test_dead_traces_stay_dead_and_do_not_dilute_their_neighbours():
    source, target = rotated_grid((1, 6, 6), bins=(20, 20)), rotated_grid((1, 11, 11), bins=(10, 10))
    values = np.full((1, 6, 6), 2000, np.float32)
    values[:, :2, :2] = np.nan
    matched = match_traces(values, source, target, "source")
    assert np.isnan(matched[0, :3, :3]).all()
    np.testing.assert_allclose(matched[0, 4:], 2000)
    np.testing.assert_allclose(fill_dead_traces(matched), 2000)


def test_surveys_that_do_not_meet_are_refused():
    far = rotated_grid((1, 4, 4), origin=ORIGIN + 50_000)
    with pytest.raises(InputError, match="does not overlap"):
        match_traces(np.ones((1, 4, 4), np.float32), far, rotated_grid((1, 4, 4)), "far")


@given(st.integers(0, 1000))
def test_coarsening_in_slowness_keeps_the_travel_time(seed):
    velocity = np.random.default_rng(seed).uniform(1500, 5000, (30, 2)).astype(np.float32)
    coarse = resample_rows(velocity, np.arange(1.0, 30, 3), harmonic=True)
    np.testing.assert_allclose((3 / coarse).sum(axis=0), (1 / velocity).sum(axis=0), rtol=1e-5)


def test_refining_interpolates_and_holds_the_ends():
    fine = resample_rows(np.array([[10], [20]], np.float32), np.array([-0.25, 0, 0.25, 0.5, 1, 1.25]))
    np.testing.assert_allclose(fine[:, 0], [10, 10, 12.5, 15, 20, 20])


def test_rows_are_matched_across_datums():
    sea = Grid.regular((5, 1, 1), (10, 1, 1))
    matched = match_rows(np.arange(5, dtype=np.float32)[:, None, None], replace(sea, datum=20), sea, harmonic=False)
    np.testing.assert_allclose(matched.ravel(), [2, 3, 4, 4, 4])


def test_a_horizon_in_line_numbers_lands_on_its_traces_and_keeps_its_hole():
    grid = rotated_grid((2, 9, 9), bins=(25, 25))
    y, x = np.indices((9, 9)).reshape(2, -1)
    kept = (np.abs(y - 4) > 1) | (np.abs(x - 4) > 1)
    lines = np.stack([grid.inlines[y], grid.crosslines[x]], axis=1)[kept].astype(float)
    z = Horizon("top", plane(grid).ravel()[kept], lines=lines).on_grid(grid)
    assert np.isnan(z[4, 4])
    np.testing.assert_allclose(z.ravel()[kept], plane(grid).ravel()[kept], atol=1e-3)
