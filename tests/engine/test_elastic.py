from dataclasses import replace

import numpy as np
import pytest
import torch
from pylops.avo.avo import zoeppritz_pp
from pylops.avo.prestack import PrestackInversion, PrestackLinearModelling
from samples import elastic_survey

import velostudio as vs
from velostudio.engine.elastic.baselines import least_squares
from velostudio.engine.elastic.gaussian import Gaussian
from velostudio.engine.elastic.reflection import Modelling, Problem, zoeppritz
from velostudio.engine.elastic.slopes import destruction_slopes
from velostudio.engine.elastic.statistics import estimate
from velostudio.engine.elastic.tie import statistical_wavelet
from velostudio.engine.elastic.time_logs import in_time
from velostudio.survey.well import Checkshot

pytestmark = pytest.mark.filterwarnings("ignore:A new implementation of convmtx")
ANGLES = np.array([5.0, 18, 33])
WAVELET = np.array([-0.1, -0.4, 0.3, 1, 0.5, -0.3, -0.05])


def small_problem(rows=24, traces=5, dtype=torch.float64):
    rng = np.random.default_rng(0)
    initial = torch.tensor([3000.0, 1500, 2300], dtype=dtype).log()[:, None, None, None].expand(3, rows, 1, traces)
    truth = initial + 0.05 * torch.tensor(rng.normal(size=(3, rows, 1, 1)) + 0.3 * rng.normal(size=initial.shape)).to(
        dtype
    )
    modelling = Modelling.about(
        initial, torch.tensor(np.radians(ANGLES)).to(dtype), torch.tensor(WAVELET).to(dtype).expand(3, -1)
    )
    noise = 0.005 * torch.tensor(rng.normal(size=initial.shape)).to(dtype)
    return truth, Problem(modelling(truth) + noise, initial, modelling)


def as_pylops(cube):
    return cube[:, :, 0].permute(1, 0, 2).numpy()


def test_the_linear_operator_and_least_squares_are_those_of_pylops():
    truth, problem = small_problem()
    theirs = PrestackLinearModelling(WAVELET, ANGLES, nt0=24, spatdims=(5,)) @ as_pylops(truth)
    np.testing.assert_allclose(as_pylops(problem.modelling(truth)), theirs, atol=1e-9)
    theirs = PrestackInversion(as_pylops(problem.stacks), ANGLES, WAVELET, m0=as_pylops(problem.initial), damp=0.3)
    np.testing.assert_allclose(as_pylops(problem.initial + least_squares(problem, 0.3)), theirs, atol=1e-4)


@pytest.mark.parametrize("margin", [0, 9])
def test_the_adjoint_passes_the_dot_test(margin):
    truth, problem = small_problem()
    operator = Modelling.about(truth, problem.modelling.angles, torch.randn(3, 11).double()).with_margin(margin)
    u, v = torch.randn(3, 24 + margin, 1, 5).double(), torch.randn(3, 24, 1, 5).double()
    assert float((operator(u) * v).sum()) == pytest.approx(float((u * operator.adjoint(v)).sum()))


@pytest.mark.parametrize("below", [(3300, 1900, 2400), (2100, 1400, 2000), (4000, 2300, 2600)])
@pytest.mark.parametrize("angle", [0, 17, 35])
def test_zoeppritz_matches_the_scattering_matrix(below, angle):
    above = (2600, 1200, 2250)
    ours = zoeppritz(torch.tensor(above).double(), torch.tensor(below).double(), np.radians(angle))
    assert float(ours) == pytest.approx(np.real(zoeppritz_pp(*above, *below, angle)).item(), abs=1e-6)


def test_the_exact_operator_has_the_right_gradient_and_is_linear_for_weak_contrasts():
    truth, problem = small_problem(rows=8, traces=1)
    assert torch.autograd.gradcheck(problem.modelling.exact, truth.clone().requires_grad_())
    weak = torch.lerp(problem.initial, truth, 1e-3)
    torch.testing.assert_close(problem.modelling.exact(weak), problem.modelling(weak), atol=1e-7, rtol=0)


def test_bayes_matches_a_dense_solve():
    _, problem = small_problem(dtype=torch.float32)
    gaussian = Gaussian(problem, estimate([problem]))
    model_shape, data_shape = (3, gaussian.padded, 1, 5), problem.stacks.shape

    def dense(operator, shape):
        return torch.stack(
            [operator(x.reshape(shape)).flatten() for x in torch.eye(int(np.prod(shape)))], dim=1
        ).double()

    forward, root = dense(gaussian.modelling, model_shape), dense(gaussian.filter(gaussian.prior_root), model_shape)
    noise = dense(lambda x: gaussian.filter(torch.diag_embed(gaussian.noise))(x, 24), data_shape)
    prior = root @ root.T
    gain = prior @ forward.T @ torch.linalg.inv(forward @ prior @ forward.T + noise)
    mean = (gain @ problem.unexplained.flatten().double()).reshape(model_shape)
    torch.testing.assert_close(gaussian.mean_given(problem.unexplained, 1e-5).double(), mean, atol=2e-4, rtol=0)
    deviation = (prior - gain @ forward @ prior).diagonal().sqrt().reshape(model_shape)[:, :24]
    torch.manual_seed(0)
    draws = torch.stack([gaussian.perturbation(torch.randn(6, *model_shape[1:])) for _ in range(150)])
    torch.testing.assert_close(
        draws.std(dim=0).mean(dim=(1, 2, 3)).double(), deviation.mean(dim=(1, 2, 3)), rtol=0.08, atol=0
    )


def test_the_noise_is_estimated_from_the_stacks():
    _, problem = small_problem(rows=128, traces=60, dtype=torch.float32)
    white = estimate([problem]).noise.exp().sqrt()
    torch.testing.assert_close(white, torch.full_like(white, 0.005), rtol=0.35, atol=0)


@pytest.mark.parametrize("slope", [-0.8, 0.0, 0.35])
def test_plane_wave_destruction_finds_a_slope(slope):
    rows, traces = torch.arange(60.0)[:, None, None], torch.arange(40.0)
    image = torch.sin(0.7 * (rows - slope * traces)) + torch.sin(0.31 * (rows - slope * traces))
    along, across = destruction_slopes(image)
    assert not along.any()
    assert float(across[10:-10].mean()) == pytest.approx(slope, abs=0.03)


def test_a_statistical_wavelet_is_close_to_the_one_in_white_reflectivity():
    phase = (np.pi * np.arange(-25, 26) / 10) ** 2
    ricker = (1 - 2 * phase) * np.exp(-phase)
    traces = np.array([np.convolve(x, ricker, "same") for x in np.random.default_rng(0).normal(size=(80, 300))]).T
    assert np.corrcoef(statistical_wavelet(traces, 0.004), ricker)[0, 1] > 0.98


def test_a_log_in_depth_is_put_in_time_by_its_checkshots():
    grid, md = vs.Grid.regular((200, 1, 3), (0.004, 25, 25), "time"), np.arange(400.0, 900)
    checkshot = Checkshot(np.array([400.0, 900]), np.array([0.25, 0.45]))
    log = in_time(vs.Well("W", md, np.full(500, 2000.0), (25, 0), 0, checkshot=checkshot), grid)
    assert log.time[[0, 250]] == pytest.approx([0.5, 0.7], abs=1e-3)
    cells, logs = log.on(grid, 0.008)
    assert cells[0].tolist() == [127, 0, 1] and np.exp(logs[0]).mean() == pytest.approx(2500, rel=0.01)
    assert any("Vs is missing" in note for note in log.notes)


@pytest.fixture(scope="module")
def line():
    return elastic_survey()


def errors(result, survey):
    return np.array(
        [
            np.std(result.quantities[name].mean - truth)
            for name, truth in zip(("vp", "vs", "rho"), survey.truth, strict=True)
        ]
    )


def test_the_learned_prior_beats_the_gaussian_which_beats_the_initial_model(line):
    result = vs.invert(replace(line.request, members=19))
    gaussian = vs.invert(replace(line.request, members=2, inversion=vs.Inversion("bayes")))
    initial = np.array(
        [np.std(volume.values - truth) for volume, truth in zip(line.request.initial, line.truth, strict=True)]
    )
    assert (errors(result, line) < errors(gaussian, line)).all() and (errors(gaussian, line) < initial).all()
    low, high = (result.cube(f"vs:{name}").read() for name in ("p10", "p90"))
    assert 0.65 < np.mean((low <= line.truth[1]) & (line.truth[1] <= high)) < 0.93
    np.testing.assert_allclose(result.cube("vpvs").read(), (result.members / result.vs.members).mean(axis=0), rtol=1e-5)


@pytest.mark.parametrize(
    "how", [{"method": "lsqr"}, {"method": "tv", "reflection": "zoeppritz"}, {"method": "dps", "steps": 12}]
)
def test_the_papers_methods_improve_on_the_initial_model(line, how):
    result = vs.invert(replace(line.request, members=4, inversion=vs.Inversion(**how)))
    assert len(result) == (4 if how["method"] == "dps" else 1)
    assert errors(result, line)[0] < np.std(result.start - line.truth[0])


def test_the_priors_own_samples_differ_and_ignore_the_reflections(line):
    result = vs.invert(replace(line.request, members=2, inversion=vs.Inversion("prior")))
    first, second, truth = (np.diff(x, axis=0).ravel() for x in (*result.members, line.truth[0]))
    assert max(abs(np.corrcoef(first, other)[0, 1]) for other in (second, truth)) < 0.4
    assert 0.2 < first.std() / truth.std() < 3


def test_a_well_recovers_scale_polarity_and_shift_and_gives_the_initial_model(line):
    stacks = [vs.Stack(s.angle, replace(s.volume, scale=-9000)) for s in line.request.stacks]
    late = replace(line.well, two_way_time=line.well.two_way_time + 0.012)
    result = vs.invert(vs.InvertRequest(stacks, wells=[late], members=2))
    assert result.wells[0].shift == pytest.approx(-0.012) and min(result.wells[0].correlations) > 0.7
    assert (result.wavelets.min(axis=1) < -5000).all() and "reversed" in result.notes[0]
    assert errors(result, line)[0] < np.std(result.start - line.truth[0])


def test_a_cube_in_tiles_has_no_seams_and_keeps_its_dead_traces(monkeypatch):
    monkeypatch.setenv("VELOSTUDIO_FLOAT32", "1")
    cube = elastic_survey((32, 12, 112))
    cube.grid.live[:2, :3] = False
    for stack in cube.request.stacks:
        stack.volume.values[:, :2, :3] = np.nan
    request = replace(cube.request, members=8)
    whole, tiled = vs.invert(request), vs.invert(request, vs.Resources(memory=0.5e9 + 780 * 32 * 12 * 70))
    assert whole.request["fingerprint"] != tiled.request["fingerprint"]
    assert (np.isnan(tiled.rho.members) == ~cube.grid.live).all()
    across, along = (
        [np.nanmean(np.abs(np.diff(x.members, axis=axis)), axis=(0, 1, 5 - axis)) for x in (tiled, whole)]
        for axis in (3, 2)
    )
    assert (across[0] / across[1]).max() < 1.3 and along[1].mean() < 3 * across[1].mean()
    assert (np.nanmean(tiled.std, axis=(0, 1)) / np.nanmean(whole.std, axis=(0, 1))).min() > 0.75
    more = vs.invert(request, vs.Resources(earlier=vs.invert(replace(request, members=3))))
    np.testing.assert_allclose(more.vs.members, whole.vs.members, atol=0.1)
