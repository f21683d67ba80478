from dataclasses import replace

import numpy as np
import pytest

import velostudio as vs
from velostudio.engine.analysis.tie_check import check_tie
from velostudio.engine.analysis.traverse import shortest_order, traverse

GRID = vs.Grid.regular((50, 10, 12), (20, 25, 40))


def ensemble_of(members):
    members = np.asarray(members, np.float32)
    mean = members.mean(axis=0)
    return vs.Ensemble(GRID, members, mean, members.std(axis=0), mean, mean, request={"prior_depth": 80})


def constant_members(*velocities):
    return ensemble_of([np.full(GRID.shape, velocity) for velocity in velocities])


def flat(time):
    return replace(vs.Horizon.from_map("top", np.full((10, 12), time), GRID), domain="time")


def test_a_truth_drawn_like_the_members_is_covered_four_times_in_five():
    cubes = np.random.default_rng(0).normal(3000, 100, (20, *GRID.shape))
    scores = vs.score(ensemble_of(cubes[1:]), vs.Volume("truth", GRID, cubes[0]))
    assert scores.cover80 == pytest.approx(0.8, abs=0.02)
    assert scores.mae == pytest.approx(100 * np.sqrt(2 / np.pi * 20 / 19), rel=0.03)
    assert len(scores.cover_by_row) == 45


def test_a_perfect_mean_has_no_error_and_an_ssim_of_one():
    truth = np.random.default_rng(0).normal(3000, 100, GRID.shape)
    scores = vs.score(ensemble_of([truth]), vs.Volume("truth", GRID, truth))
    assert (scores.mae, scores.ssim, scores.cover80) == pytest.approx((0, 1, 1))


def test_exceedance_counts_members():
    assert (vs.exceedance(constant_members(2000, 2500, 3000, 3500), 2400).read() == 0.75).all()


def test_depths_rock_volumes_and_mis_ties_are_worked_out_member_by_member():
    depths = vs.horizon_depths(flat(500), constant_members(*range(2000, 2900, 100)))
    np.testing.assert_allclose(
        [depths.percentile(share)[3, 3] for share in (0.1, 0.5, 0.9)], [500, 600, 700], rtol=1e-5
    )
    np.testing.assert_allclose(depths.rock_volumes(550), np.array([50, 25] + [0] * 7) * 120 * 1000, atol=200)
    well = vs.Well("W", np.array([0.0, 900]), np.full(2, 2400.0), (80, 50), kb=30, tops={"top": 620})
    (tie,) = depths.mis_ties([well], "top")
    assert (tie.depth, tie.p10, tie.p50, tie.p90) == pytest.approx((590, -90, 10, 110), abs=0.01)


def test_errors_that_cancel_along_a_trace_give_no_depth_spread():
    striped = np.where(np.arange(50) % 2, 2000, 3000)[:, None, None] * np.ones(GRID.shape)
    depths = vs.horizon_depths(flat(500), ensemble_of([striped, 5000 - striped]))
    assert np.ptp(depths.depths) < 10


def test_a_horizon_below_the_volume_or_in_depth_is_refused():
    with pytest.raises(vs.InputError, match="below its base"):
        vs.horizon_depths(flat(5000), constant_members(2000))
    with pytest.raises(vs.InputError, match="two-way time"):
        vs.horizon_depths(replace(flat(500), domain="depth"), constant_members(2000))


def test_the_next_well_goes_where_the_members_disagree():
    members = np.full((8, *GRID.shape), 2500.0)
    members[:, :, 6:9, 1:4] += np.linspace(-200, 200, 8)[:, None, None, None]
    trace, share = vs.horizon_depths(flat(500), ensemble_of(members)).best_next_well()
    assert trace == (7, 2)
    assert share == pytest.approx(1, abs=0.01)


def test_a_traverse_turns_at_each_well():
    corners = [(0, 0), (400, 0), (400, 200)]
    values, distances = traverse(vs.Volume("x + y", GRID, np.broadcast_to(GRID.x + GRID.y, GRID.shape)), corners)
    assert distances.tolist() == [0, 400, 600]
    np.testing.assert_allclose(values[0], np.linspace(0, 600, values.shape[1]), atol=20)
    assert shortest_order([(5, 0), (0, 0), (20, 0), (9, 0)]) == [2, 3, 0, 1]


def with_wells(survey):
    wells = [
        vs.Well.through(survey.truth, survey.grid.x[t], survey.grid.y[t], f"W{t[0]}")
        for t in [(4, 5), (15, 22), (9, 14)]
    ]
    return vs.BuildRequest(survey.truth, 220, survey.image, survey.background, wells, members=4)


def test_a_blind_score_is_the_error_of_a_run_without_that_well(survey):
    request = with_wells(survey)
    scores = vs.blind(request)
    without = vs.build(replace(request, wells=request.wells[1:]))
    assert [score.well for score in scores] == ["W4", "W15", "W9"]
    assert scores[0].mae == pytest.approx(np.abs(without.mean - survey.truth.values)[12:, 4, 5].mean(), rel=1e-4)
    assert sum(score.mae for score in scores) < sum(score.start_mae for score in scores)


def test_the_result_explains_most_of_the_image(survey):
    request = with_wells(survey)
    check = check_tie(request, vs.build(request))
    assert min(tie.correlation for tie in check.wells) > 0.8
    assert check.residual.read().std() < 0.55
