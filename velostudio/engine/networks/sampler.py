"""Draw the fields that turn the compact network's centre into members."""

import math
from collections.abc import Callable, Generator, Sequence

import torch
from torch import Tensor

from velostudio.engine.diffusion.ddim import Noise, sample_ddim
from velostudio.engine.diffusion.noise import CorrelatedNoise, Scale
from velostudio.engine.diffusion.schedules import even_angles
from velostudio.engine.diffusion.windows import blend_weights, descend, window_rows
from velostudio.engine.networks.denoiser import LATERAL_MULTIPLE, WINDOW, Denoiser, continuation
from velostudio.engine.networks.layers import channels_last, pad_to_multiple
from velostudio.engine.tiles import Tile

STEPS = 5
TRAINING_NOISE = (Scale(0.12, 0, 0), Scale(0.12, 1, 2.5), Scale(0.18, 2, 7), Scale(0.25, 5, 16), Scale(0.33, 14, 45))
"""Has the autocorrelation of the refiner's errors on procedural geology."""

# With its finest scales turned down the denoiser estimates fine detail, which it could only draw as speckle.
_STARTING_NOISE = (Scale(0.01, 1, 2.5), Scale(0.09, 2, 7), *TRAINING_NOISE[3:])
_BROAD_NOISE = (Scale(0.5, 5, 40), Scale(0.5, 20, 60))


class CompactSampler:
    """The `WindowSampler` of a denoiser on one volume. Its fields are in units of the refiner's spread."""

    length = WINDOW

    def __init__(
        self,
        denoiser: Denoiser,
        conditions: Tensor,
        known_rows: int,
        tile: Tile | None = None,
        weigh: Callable[[int, int], Tensor] = blend_weights,
    ) -> None:
        self.denoiser, self.known_rows, self.shape = denoiser, known_rows, conditions.shape[1:]
        self.conditions = pad_to_multiple(conditions, (LATERAL_MULTIPLE, LATERAL_MULTIPLE))
        self._noise = CorrelatedNoise((WINDOW, *self.conditions.shape[2:]), _STARTING_NOISE, conditions.device, tile)
        self._broad = CorrelatedNoise(self.shape, _BROAD_NOISE, conditions.device, tile)
        self._weigh = weigh
        self._shared: dict[int, Tensor] = {}

    def drift(self) -> Generator[float, None, Tensor]:
        """What the denoiser makes of no noise at all. That is its bias; the refiner's centre is the better estimate."""
        return descend(self, self.known_rows, self.shape[0], lambda *_: self.known_window()[None], self._weigh)

    def fields(self, seed: int, members: Sequence[int], drift: Tensor) -> Generator[float, None, Tensor]:
        """Yield the share done, and return one sampled field a member."""
        rows, ny, nx = self.shape
        fields = yield from descend(
            self,
            self.known_rows,
            rows,
            lambda window, _: self._noise.for_members(members, seed, window + 1),
            self._weigh,
        )
        return fields.sub_(drift)[:, :, :ny, :nx].clamp_(-6, 6)

    def broad_fields(self, seed: int, members: Sequence[int]) -> Tensor:
        """Smooth fields of unit variance, for errors that are wider than anything the denoiser sees."""
        return self._broad.for_members(members, seed, 0)

    def known_window(self) -> Tensor:
        return torch.zeros(self._noise.shape, device=self.conditions.device)

    @torch.no_grad()
    def sample(self, top: int, above: Tensor, noise: Noise) -> Generator[float, None, Tensor]:
        if top not in self._shared:
            self._shared[top] = self.denoiser.shared(window_rows(self.conditions, top, WINDOW)[None])
        context = self.denoiser.context(self._shared[top], above)
        alpha_bars = even_angles(STEPS)
        departure = yield from sample_ddim(
            lambda x, step: self.denoiser(x, x.new_tensor([alpha_bars[step]]), context),
            lambda step: channels_last(noise(step)),
            alpha_bars,
        )
        # Each DDIM step shrinks a Gaussian by the cosine of its angle; left alone, that would compound downward.
        departure[:, WINDOW // 2 :] /= math.cos(math.pi / 2 / (STEPS + 1)) ** STEPS
        return continuation(above) + departure
