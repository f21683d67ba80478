import math

import pytest
import torch

from velostudio.engine.diffusion.ddim import sample_ddim
from velostudio.engine.diffusion.noise import WHITE, CorrelatedNoise
from velostudio.engine.diffusion.schedules import even_angles
from velostudio.engine.diffusion.windows import blend_weights, descend, window_tops
from velostudio.engine.networks.sampler import TRAINING_NOISE
from velostudio.engine.progress import finish
from velostudio.engine.tiles import cover


def sample_gaussian(mean, deviation, noise, steps, eta=0):
    alpha_bars = even_angles(steps)

    def denoise(x, step):
        signal, alpha_bar = math.sqrt(alpha_bars[step]), alpha_bars[step]
        return mean + signal * deviation**2 * (x - signal * mean) / (alpha_bar * deviation**2 + 1 - alpha_bar)

    return finish(sample_ddim(denoise, noise, alpha_bars, eta))


def test_ddpm_draws_the_same_gaussian_and_forgets_its_start():
    generator, start = torch.Generator().manual_seed(0), torch.linspace(-2, 2, 4000)
    sample = sample_gaussian(3, 0.5, lambda step: torch.randn(4000, generator=generator) if step else start, 300, eta=1)
    assert (sample.mean().item(), sample.std().item()) == pytest.approx((3, 0.5), abs=0.03)
    assert abs(torch.corrcoef(torch.stack([sample, start]))[0, 1]) < 0.06


@pytest.mark.parametrize("scales", [WHITE, TRAINING_NOISE])
@pytest.mark.parametrize("traces", [(150, 310), (1, 500)])
def test_tiles_see_the_same_noise_and_their_weights_sum_to_one(traces, scales):
    cpu, total = torch.device("cpu"), torch.zeros(traces)
    whole = CorrelatedNoise((3, *traces), scales, cpu).for_members([3], 7)
    for tile in cover(traces, (70, 90), 16):
        own = CorrelatedNoise((3, *tile.shape), scales, cpu, tile).for_members([3], 7)
        torch.testing.assert_close(own, whole[tile.key], atol=0.03, rtol=0)
        total[tile.key] += torch.from_numpy(tile.weights)
    torch.testing.assert_close(total, torch.ones(traces))


def test_many_steps_carry_noise_to_the_gaussian_it_stands_for():
    noise = torch.linspace(-2, 2, 9)
    sample = sample_gaussian(3, 0.5, lambda _: noise, 1000)
    torch.testing.assert_close(sample, 3 + 0.5 * noise, atol=0.01, rtol=0)


@pytest.mark.parametrize("steps", [1, 5])
def test_few_steps_shrink_a_unit_gaussian_by_the_cosine_of_each(steps):
    sample = sample_gaussian(0, 1, lambda _: torch.ones(1), steps)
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
        yield 1.0
        return above + 8


@pytest.mark.parametrize(("known_rows", "rows"), [(16, 128), (1, 2), (5, 37), (40, 41), (3, 20)])
def test_windows_cover_every_unknown_row_in_step(known_rows, rows):
    members = finish(descend(Continuer(known_rows), known_rows, rows, lambda *_: torch.zeros(1, 16, 1, 1)))
    torch.testing.assert_close(members[0, known_rows:, 0, 0], torch.arange(known_rows, rows).float())
    assert window_tops(known_rows, rows, 16).step == 8
