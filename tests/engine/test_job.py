import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from samples import rotated_grid

import velostudio as vs
from velostudio.engine.building import job

TRACES = [(4, 5), (15, 22)]


def request_for(survey, **changes):
    wells = [vs.Well.through(survey.truth, survey.grid.x[t], survey.grid.y[t], f"W{n}") for n, t in enumerate(TRACES)]
    everything = vs.BuildRequest(survey.truth, 220, survey.image, survey.background, wells, survey.truth, members=4)
    return replace(everything, **changes)


def changed(volume, key, value):
    values = volume.read().copy()
    values[key] = value
    return replace(volume, values=values)


@pytest.fixture(scope="module")
def ensemble(survey):
    return vs.build(request_for(survey, members=19))


def test_the_statistics_are_those_of_the_members(survey, ensemble):
    np.testing.assert_allclose(ensemble.mean, ensemble.members.mean(axis=0), atol=0.01)
    np.testing.assert_allclose(ensemble.std, ensemble.members.astype(float).std(axis=0, ddof=1), atol=0.01)
    np.testing.assert_allclose(ensemble.error, np.abs(ensemble.mean - survey.truth.values))


def test_the_shipped_network_improves_on_the_guide_and_covers_the_truth(survey, ensemble):
    truth = survey.truth.values[12:]
    assert ensemble.mean_absolute_error < 0.9 * np.abs(ensemble.guide[12:] - truth).mean()
    low, high = (ensemble.cube(name).read()[12:] for name in ("p10", "p90"))
    assert 0.65 < np.mean((low <= truth) & (truth <= high)) < 0.95


def test_the_spread_does_not_dip_where_windows_overlap(ensemble):
    by_row = np.log(ensemble.std[20:60].mean(axis=(1, 2)))
    by_phase = (by_row - np.polyval(np.polyfit(np.arange(40), by_row, 3), np.arange(40))).reshape(5, 8).mean(axis=0)
    assert np.abs(by_phase).max() < 0.2


@pytest.mark.parametrize("left_out", [(), ("image",), ("background",), ("image", "background")])
def test_known_rows_and_wells_hold_exactly_whatever_else_is_given(survey, left_out):
    members, truth = vs.build(request_for(survey, **dict.fromkeys(left_out))).members, survey.truth.values
    assert np.isfinite(members).all()
    assert (members[:, :12] == truth[:12]).all()
    for y, x in TRACES:
        assert (members[:, :, y, x] == truth[:, y, x]).all()
    assert members[:, 12:].std(axis=0).mean() > 5


def test_nothing_below_the_prior_depth_and_nothing_in_the_reference_is_used(survey):
    blind = request_for(survey, prior=changed(survey.truth, np.s_[12:], np.nan), reference=None)
    np.testing.assert_array_equal(vs.build(blind).members, vs.build(request_for(survey)).members)


def test_a_member_depends_on_the_seed_and_its_index_alone(survey, monkeypatch):
    monkeypatch.setenv("VELOSTUDIO_FLOAT32", "1")
    many = vs.build(request_for(survey, members=5)).members
    monkeypatch.setitem(job._TRACES_A_BATCH, "cpu", 1)
    np.testing.assert_allclose(vs.build(request_for(survey, members=3)).members, many[:3], atol=0.1)
    assert np.abs(vs.build(request_for(survey, members=1, seed=1)).members[0] - many[0]).mean() > 5


@pytest.mark.parametrize(
    ("key", "depth"),
    [
        (np.s_[:, 3:4], 100),
        (np.s_[:, :, 2:3], 0),
        (np.s_[:, :1, :1], 200),
        (np.s_[:2, :3, :5], 0),
        (np.s_[:37, :9, :11], 700),
    ],
)
def test_any_size_and_prior_depth_runs_with_one_member(survey, key, depth):
    truth, image = (vs.from_array(volume.values[key], (20, 25, 25)) for volume in (survey.truth, survey.image))
    ensemble = vs.build(vs.BuildRequest(truth, depth, image, members=1))
    assert ensemble.members.shape == (1, *truth.grid.shape)
    assert np.isfinite(ensemble.members).all()
    assert not ensemble.std.any()


def test_finely_sampled_data_is_built_on_its_own_grid(survey):
    from scipy.signal import resample

    grid = replace(survey.grid, z_step=4, rows=320)
    truth = vs.Volume("truth", grid, np.repeat(survey.truth.values, 5, axis=0))
    image = vs.Volume("image", grid, np.roll(resample(survey.image.values, 320), 4, axis=0))
    well = vs.Well.through(truth, grid.x[4, 5], grid.y[4, 5], "W")
    ensemble = vs.build(vs.BuildRequest(truth, 220, image, survey.background, [well], truth, members=4))
    assert (ensemble.members[:, :, 4, 5] == truth.values[:, 4, 5]).all()
    assert ensemble.mean_absolute_error < 0.6 * np.abs(survey.background.values - survey.truth.values)[11:].mean()


def test_very_slow_and_very_fast_rock_in_one_model_is_recovered(survey):
    from velostudio.engine.training.geology import Earth
    from velostudio.engine.training.imaging import depth_image, random_wavelet

    log = np.log(survey.truth.values)
    velocity = torch.tensor(300 * (7000 / 300) ** ((log - log.min()) / np.ptp(log)))
    rng, none = np.random.default_rng(1), torch.zeros_like(velocity)
    image = depth_image(Earth(velocity, none, none), rng, random_wavelet(rng), noise=0.2, flaws=0)
    truth, image = (vs.Volume("wide", survey.grid, cube.numpy()) for cube in (velocity, image))
    ensemble = vs.build(request_for(SimpleNamespace(grid=survey.grid, truth=truth, image=image, background=None)))
    assert ensemble.mean_absolute_error < np.abs(ensemble.start - truth.values)[12:].mean()


def test_a_log_with_a_stated_error_is_followed_but_not_copied(survey):
    request = request_for(survey)
    members = vs.build(replace(request, wells=[replace(well, error=0.03) for well in request.wells])).members
    misfit = np.abs(members[:, 12:, 4, 5] / survey.truth.values[12:, 4, 5] - 1).mean()
    assert 0.001 < misfit < 0.06


def test_dead_traces_stay_dead(survey):
    ensemble = vs.build(request_for(survey, prior=changed(survey.truth, np.s_[:, :2], 0)))
    assert np.isnan(ensemble.members[:, :, :2]).all()
    assert np.isfinite(ensemble.members[:, :, 2:]).all()
    assert ensemble.grid.live.sum() == 18 * 28


def test_a_coarse_prior_on_another_grid_is_matched_by_position(survey):
    grid = rotated_grid((8, 30, 30), dz=100, degrees=0, bins=(50, 50), origin=452_000 - 600 + 6_780_700j)
    prior = vs.Volume("prior", grid, np.broadcast_to(2000 + 0.2 * (grid.x - 452_000), grid.shape))
    mean = vs.build(vs.BuildRequest(prior, 200, survey.image, members=1)).mean
    np.testing.assert_allclose(mean[10], 2000 + 0.2 * (survey.grid.x - 452_000), atol=0.01)


def test_stopping_early_keeps_whole_members(survey, monkeypatch):
    monkeypatch.setitem(job._TRACES_A_BATCH, "cpu", 1)
    results = (step.ensemble for step in vs.build_steps(request_for(survey, members=50)) if step.ensemble is not None)
    assert len(next(results)) == 0
    partial = next(result for result in results if len(result))
    results.close()
    np.testing.assert_allclose(partial.members.mean(axis=0), partial.mean, atol=0.01)


@pytest.mark.parametrize("value", [np.nan, 0, -1500, np.inf])
def test_a_bad_velocity_is_refused_with_its_place(survey, value):
    with pytest.raises(vs.InputError, match=r"truth: 1 values .* inline 104, crossline 2004, z 60"):
        vs.build(request_for(survey, prior=changed(survey.truth, (3, 2, 3), value)))


@pytest.mark.parametrize("depth", [-1, 1260, np.nan])
def test_a_prior_depth_outside_the_volume_is_refused(survey, depth):
    with pytest.raises(vs.InputError, match="from 0 to 1240 m"):
        vs.build(request_for(survey, prior_depth=depth))


def test_time_is_never_taken_for_depth(survey):
    in_time = replace(survey.image, grid=replace(survey.grid, domain="time", z_step=0.004))
    with pytest.raises(vs.InputError, match="in time"):
        vs.build(request_for(survey, image=in_time, background=None))


def test_what_cannot_fit_is_refused_before_any_work(survey, monkeypatch):
    huge = vs.Volume("huge", vs.Grid.regular((16_000, 2000, 2000), (1, 1, 1)), None)
    with pytest.raises(vs.InputError, match=r"huge: even its smallest tile .* GB"):
        vs.build(vs.BuildRequest(huge, 10), vs.Resources(memory=4e9))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(vs.InputError, match="not enough disk space"):
        vs.build(request_for(survey))
