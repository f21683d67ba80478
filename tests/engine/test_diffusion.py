import math

import pytest
import torch

from velostudio.engine.diffusion.ddim import even_angles, sample_ddim
from velostudio.engine.diffusion.noise import CorrelatedNoise
from velostudio.engine.diffusion.windows import blend_weights, descend, window_tops
from velostudio.engine.networks.sampler import TRAINING_NOISE
from velostudio.engine.progress import finish


def gaussian_denoiser(mean, deviation):
    def denoise(x, alpha_bar):
        signal = math.sqrt(alpha_bar)
        return mean + signal * deviation**2 * (x - signal * mean) / (alpha_bar * deviation**2 + 1 - alpha_bar)

    return denoise


def test_many_steps_carry_noise_to_the_gaussian_it_stands_for():
    noise = torch.linspace(-2, 2, 9)
    sample = sample_ddim(gaussian_denoiser(3, 0.5), noise, even_angles(1000))
    torch.testing.assert_close(sample, 3 + 0.5 * noise, atol=0.01, rtol=0)


@pytest.mark.parametrize("steps", [1, 5])
def test_few_steps_shrink_a_unit_gaussian_by_the_cosine_of_each(steps):
    sample = sample_ddim(gaussian_denoiser(0, 1), torch.ones(1), even_angles(steps))
    assert sample.item() == pytest.approx(math.cos(math.pi / 2 / (steps + 1)) ** steps)


def test_noise_has_unit_variance_everywhere_and_long_wavelengths():
    source, generator = (
        CorrelatedNoise((4, 8, 48), TRAINING_NOISE, torch.device("cpu")),
        torch.Generator().manual_seed(0),
    )
    fields = torch.stack([source.draw(generator) for _ in range(1500)])
    assert (fields.std(dim=0) - 1).abs().max() < 0.1
    assert (fields[..., 0] * fields[..., 20]).mean() > 0.1


def test_blend_weights_are_the_papers():
    weights = blend_weights(10, 16)
    assert weights[[0, 3, 9], 8].tolist() == pytest.approx([1, 0.7, 0.1])
    assert weights[0, 4].item() == pytest.approx(math.exp(-0.5))


class Continuer:
    """Continues a ramp from the window above, so any misalignment shows."""

    length = 16

    def __init__(self, known_rows):
        self.known_rows = known_rows

    def known_window(self):
        return torch.arange(self.known_rows - 16.0, self.known_rows)[:, None, None]

    def sample(self, top, above, noise):
        return above + 8


@pytest.mark.parametrize(("known_rows", "rows"), [(16, 128), (1, 2), (5, 37), (40, 41), (3, 20)])
def test_windows_cover_every_unknown_row_in_step(known_rows, rows):
    members = finish(descend(Continuer(known_rows), known_rows, rows, lambda _: torch.zeros(1, 16, 1, 1)))
    torch.testing.assert_close(members[0, known_rows:, 0, 0], torch.arange(known_rows, rows).float())
    assert window_tops(known_rows, rows, 16).step == 8
