from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ramp, rotated_grid

import velostudio as vs
from velostudio import operations, regions
from velostudio.engine.editing.patches import Patched
from velostudio.engine.editing.regions import Region

SHAPE = (20, 12, 14)
WHOLE = tuple(slice(0, size) for size in SHAPE)
EVERYTHING = Region.everything(SHAPE)


def model(values=2000):
    return vs.from_array(np.broadcast_to(np.asarray(values, np.float32), SHAPE), (10, 10, 10))


def random_region(rng):
    return regions.brush(SHAPE, rng.uniform(-2, 16, 3), rng.uniform(-2, 16, 3), rng.uniform(0, 4, 3))


keys = st.tuples(
    *(
        st.integers(-n, n - 1) | st.builds(slice, st.integers(0, 9), st.none() | st.integers(0, 25), st.integers(1, 4))
        for n in SHAPE
    )
)


@given(st.integers(0, 999), keys)
def test_a_patched_cube_slices_like_the_array_with_the_edits_made(seed, key):
    rng, expected = np.random.default_rng(seed), ramp(SHAPE)
    cube = expected.copy()
    for _ in range(3):
        region = random_region(rng)
        values = rng.random(region.mask.shape, np.float32)
        np.copyto(expected[region.box], values, where=region.mask)
        cube = Patched.onto(cube, region, values)
    np.testing.assert_array_equal(cube[key], expected[key])


@given(st.integers(0, 999))
def test_regions_join_and_subtract_like_masks(seed):
    rng = np.random.default_rng(seed)
    a, b = random_region(rng), random_region(rng)
    np.testing.assert_array_equal((a | b).within(WHOLE), a.within(WHOLE) | b.within(WHOLE))
    np.testing.assert_array_equal((a - b).within(WHOLE), a.within(WHOLE) & ~b.within(WHOLE))


def test_a_flat_brush_sweeps_a_band_on_one_slice():
    assert regions.brush(SHAPE, (5, 3, 4), (5, 3, 4), (2, 0, 2)).mask.sum() == 13
    swept = regions.brush(SHAPE, (5, 3, 4), (5, 3, 10), (2, 0, 2))
    assert (swept.corner, swept.mask.shape, swept.mask.sum()) == ((3, 3, 2), (5, 1, 11), 13 + 6 * 5)


def test_outlines_that_do_not_overlap_join_into_one_leaning_body():
    square = np.array([(0.5, 0.5), (0.5, 4.5), (4.5, 4.5), (4.5, 0.5)])
    body = regions.polygons(SHAPE, 1, {2: square, 10: square + 8}).within(WHOLE)
    assert body.sum(axis=(0, 2)).tolist() == [0, 0] + [16] * 9 + [0]
    assert np.argwhere(body[:, 6]).min(axis=0).tolist() == [5, 5]


def test_between_takes_the_base_row_but_not_the_top_and_skips_holes():
    top = np.full(SHAPE[1:], 3.0)
    top[0, 0] = np.nan
    mask = regions.between(SHAPE, top, top + 4).within(WHOLE)
    assert np.flatnonzero(mask[:, 1, 1]).tolist() == [4, 5, 6, 7]
    assert not mask[:, 0, 0].any()


def test_a_flood_does_not_jump_to_a_separate_body():
    values = np.full(SHAPE, 2000.0)
    values[2:4, 2:4, 2:4] = values[10:12, 2:4, 2:4] = 4500
    assert regions.flood(model(values), (10, 2, 2), 100).box == np.s_[10:12, 2:4, 2:4]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (operations.Gradient(1500, 2), 1600),
        (operations.Scale(1.1), 2200),
        (operations.Clip(2100, 3000), 2100),
        (operations.CopyFrom(vs.from_array(np.full((3, 12, 14), 3300), (100, 10, 10))), 3300),
    ],
)
def test_an_operation_changes_only_unlocked_cells_of_its_region(operation, expected):
    locked = operations.set_locked(model(), regions.brush(SHAPE, (5, 5, 5), (5, 5, 5), (0, 0, 0)))
    edited = operations.edit(locked, regions.between(SHAPE, np.array(4.0), np.array(5.0)), operation).read()
    assert (edited[5, 4, 4], edited[5, 5, 5]) == pytest.approx((expected, 2000))
    assert (np.delete(edited, 5, axis=0) == 2000).all()


def test_smoothing_keeps_travel_time_and_does_not_bleed_from_locked_salt():
    layered = np.where(np.arange(20) < 10, 2000, 4000)[:, None, None]
    smoothed = operations.edit(model(layered), EVERYTHING, operations.Smooth(15, 15)).read()
    assert 2200 < smoothed[9, 0, 0] < 2700
    assert (1 / smoothed[:, 3, 3]).sum() == pytest.approx((1 / layered).sum(), rel=1e-5)
    salted = operations.flood_and_lock(model(), regions.brush(SHAPE, (9, 6, 6), (9, 6, 6), (3, 3, 3)), operations.SALT)
    np.testing.assert_allclose(
        operations.edit(salted, EVERYTHING, operations.Smooth(30, 30)).read(), salted.read(), rtol=1e-5
    )


def test_feathering_blends_slowness_over_its_width():
    below = regions.between(SHAPE, np.array(9.0), None)
    column = operations.edit(model(), below, operations.Gradient(4000), feather=40).read()[9:15, 0, 0]
    np.testing.assert_allclose(1 / column, np.interp([0, 1, 2, 3, 4, 5], [0, 4], [1 / 2000, 1 / 4000]), rtol=1e-6)


def test_a_stroke_stores_only_its_own_cells_and_keeps_the_sources_unit():
    source = replace(model(2.0), scale=1000)
    edited = operations.edit(source, regions.brush(SHAPE, (5, 5, 5), (5, 5, 5), (1, 1, 1)), operations.Gradient(3000))
    assert edited.values.base is source.values
    assert edited.values.patches[0][1].shape == (3, 3, 3)
    assert edited.read((5, 5, 5)) == 3000


def test_an_edit_to_an_impossible_velocity_is_refused():
    with pytest.raises(vs.InputError, match="outside 100 to 10000"):
        operations.edit(model(), EVERYTHING, operations.Gradient(1000, -10))


def test_sparse_picks_stand_for_a_whole_surface():
    grid, z = rotated_grid((2, 9, 5)), np.full((9, 5), np.nan)
    z[2], z[6] = 100, 140
    surface = replace(vs.Horizon.from_map("picks", z, grid), fills_gaps=True).on_grid(grid)
    np.testing.assert_allclose(surface[:, 2], [100, 100, 100, 110, 120, 130, 140, 140, 140])


def test_a_prior_that_ends_at_a_horizon_holds_above_it_and_is_unused_below(survey):
    z = 300 + 10 * np.indices(survey.grid.live.shape)[1]
    above = survey.grid.z[:, None, None] <= z
    prior = replace(survey.truth, values=np.where(above, survey.truth.values, np.nan))
    prior = operations.locked_above(prior, vs.Horizon.from_map("base", z, survey.grid))
    ensemble = vs.build(vs.BuildRequest(prior, 100, survey.image, survey.background, members=2))
    assert (ensemble.members[:, above] == survey.truth.values[above]).all()
    assert (ensemble.std[~above] > 0).mean() > 0.99


def test_an_edit_made_in_slabs_is_the_edit_made_at_once(survey, monkeypatch):
    body = regions.brush(survey.grid.shape, (20, 5, 8), (40, 14, 20), (12, 6, 7))

    def edited():
        return operations.edit(survey.truth, body, operations.Smooth(40, 30), feather=60).read()

    at_once = edited()
    monkeypatch.setattr(operations, "_SLAB_CELLS", 2000)
    np.testing.assert_allclose(edited(), at_once, atol=0.01)
    assert np.abs(at_once - survey.truth.values).max() > 10
