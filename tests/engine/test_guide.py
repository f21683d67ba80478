import numpy as np
import pytest
import torch

from velostudio.engine.building.evidence import Evidence, Log
from velostudio.engine.building.guide import build_guide
from velostudio.engine.building.kriging import Kriging
from velostudio.engine.building.structure import Layering, measure_dips, structure_of
from velostudio.engine.building.tie import STRETCH_SMOOTHING, tie_image
from velostudio.engine.building.wavelet import FREQUENCIES, LAGS, Convolution, Wavelet, reflectivity
from velostudio.engine.building.working_step import WorkingStep
from velostudio.engine.filters import along, gaussian_matrix, smooth
from velostudio.engine.progress import finish

CPU = torch.device("cpu")


def ricker(period, phase=0.0, delay=0.0):
    ratio = FREQUENCIES * period
    return Wavelet.from_spectrum(
        ratio**2 * np.exp(-(ratio**2) + 1j * (phase - 2 * np.pi * FREQUENCIES * delay)), stretch=1
    )


def image_of(velocity, wavelet):
    return Convolution(wavelet, smooth(velocity.log(), [STRETCH_SMOOTHING]), 1e-4)(reflectivity(velocity.log()))


def with_wells(truth, image, known_rows=8):
    logs = tuple(Log.vertical(truth[:, y, x], y, x) for y, x in [(3, 4), (10, 14), (16, 24)])
    return Evidence(truth[:known_rows], len(truth), 20, image, logs=logs)


def dipping(shape=(60, 12, 30), slopes=(0.2, -0.4)):
    z, y, x = torch.meshgrid(*map(torch.arange, shape), indexing="ij")
    return z - slopes[0] * (y - (shape[1] - 1) / 2) - slopes[1] * (x - (shape[2] - 1) / 2)


@pytest.fixture
def truth(survey):
    return torch.tensor(survey.truth.values)


def test_a_wavelet_from_rickers_spectrum_is_rickers():
    argument = (np.pi * LAGS / 7) ** 2
    np.testing.assert_allclose(ricker(7).amplitude, (1 - 2 * argument) * np.exp(-argument), atol=1e-6)


def test_the_wavelet_is_twice_as_long_at_twice_the_velocity():
    slow, fast = ricker(7).taps(np.log([2000, 4000]))
    np.testing.assert_allclose(fast[24::2], slow[24:37], atol=1e-9)


def test_convolution_passes_the_dot_test(truth):
    convolve, (u, v) = (
        Convolution(ricker(6, phase=1), truth.log()),
        torch.randn(2, *truth.shape, generator=torch.Generator().manual_seed(0)),
    )
    assert (convolve(u) * v).sum().item() == pytest.approx((u * convolve.adjoint(v)).sum().item(), rel=1e-3)


@pytest.mark.parametrize(("period", "phase", "delay"), [(6, 0, 0), (8, np.pi, 0), (7, 1.2, 0), (6, 0, 4)])
def test_the_tie_finds_the_wavelet_and_the_noise(truth, period, phase, delay):
    clean = image_of(truth, ricker(period, phase, delay))
    image = clean / clean.std() + 0.2 * torch.randn(truth.shape, generator=torch.Generator().manual_seed(0))
    tie = tie_image(image, with_wells(truth, image), truth.log())
    assert (image_of(truth, tie.wavelet) - clean / clean.std()).std() < 0.25
    assert tie.noise == pytest.approx(0.25, abs=0.08)
    assert tie.correlation > 0.9


def test_dips_and_layering_follow_plane_layers():
    level = dipping()
    dips = measure_dips(torch.sin(level * 0.5))
    inner = np.s_[15:-15, 3:-3, 3:-3]
    assert [slope[inner].mean().item() for slope in dips.slopes] == pytest.approx([0.2, -0.4], abs=0.03)
    assert (Layering.following(dips).level_of_row - level)[inner].abs().max() < 0.6


def test_an_images_structure_is_reused_until_the_image_changes():
    image = torch.sin(dipping())
    assert structure_of(image) is structure_of(image.clone())
    assert structure_of(image) is not structure_of(-image)


@pytest.mark.parametrize(("error", "at_well"), [(0, 1), (0.08, 0.5)])
def test_kriging_one_well_is_its_covariance_weighed_by_its_error(error, at_well):
    log = Log.vertical(torch.full((6,), np.e), 0, 0, error)
    departure = Kriging([log], Layering.flat((6, 4, 5), CPU), reach=10).departure_from(torch.zeros(6, 4, 5))
    assert departure[2, [0, 3], [0, 4]].tolist() == pytest.approx([at_well, at_well * np.exp(-0.5)], abs=1e-3)


def test_the_guide_has_less_error_than_interpolating_the_wells(survey, truth):
    guide = finish(build_guide(with_wells(truth, torch.tensor(survey.image.values))))
    start, model = ((cube.exp() - truth).abs().mean() for cube in (guide.start, guide.model))
    assert model < 0.75 * start


def test_a_clean_broadband_image_is_inverted_exactly_whatever_its_filter(truth):
    spikes = reflectivity(truth.log())
    image = 70 * spikes
    image[1:] += 20 * spikes[:-1]
    image[:-1] -= 9 * spikes[1:]
    guide = finish(build_guide(Evidence(truth[:16], len(truth), 20, image)))
    assert (guide.model.exp() - truth).abs().max() < 1


def test_an_image_that_does_not_tie_gives_the_guide_of_no_image(truth):
    noise = torch.randn(truth.shape, generator=torch.Generator().manual_seed(1))
    with_noise, without = (finish(build_guide(with_wells(truth, image))) for image in (noise, None))
    torch.testing.assert_close(with_noise.model, without.model)


@pytest.mark.parametrize(("period", "factors"), [(7, [1]), (30, [4, 5])])
def test_the_working_step_follows_the_images_wavelength(period, factors):
    image = torch.sin(dipping((400, 2, 8), (0, 0)) * 2 * np.pi / period)
    fine = Evidence(torch.full((13, 2, 8), 3000.0), 400, 4, image, torch.full((400, 2, 8), 3000.0))
    step = WorkingStep(fine)
    assert step.factor in factors
    torch.testing.assert_close(step.to_fine(step.kept.float()[:, None, None])[5:, 0, 0], torch.arange(5.0, 400))
    assert step.kept[len(step.coarse().known) - 1] == 12


@pytest.mark.parametrize("sigma", [0.7, 6, 90])
def test_a_long_filter_applied_in_bands_is_the_dense_product(sigma):
    matrix, cube = gaussian_matrix(403, sigma, torch.device("cpu"))[::2], torch.randn(403, 3, 4)
    torch.testing.assert_close(along(matrix, cube, 0), torch.tensordot(matrix, cube, 1))
