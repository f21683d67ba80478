"""Reverse diffusion about a Gaussian posterior.

The noise has that posterior's covariance and the network's corrections are filtered by what the stacks
leave free, so every step fits the data without a guidance term.
"""

from collections.abc import Callable, Generator
from functools import cached_property

import torch
from torch import Tensor

from velostudio.engine.diffusion.ddim import Noise, sample_ddim
from velostudio.engine.diffusion.schedules import even_angles
from velostudio.engine.elastic.description import Description
from velostudio.engine.elastic.spectra import Filter
from velostudio.engine.networks.elastic import ElasticNetwork

_STEPS = 4
_CELLS_A_CALL = 300_000
_NARROWEST_SECTION = 8


class ElasticSampler:
    """Its samples are (member, property, time, inline, crossline) departures from the Gaussian mean, in its unit."""

    def __init__(self, network: ElasticNetwork, description: Description, dtype: torch.dtype) -> None:
        self.network, self.description, self.dtype = network, description, dtype
        self.rows, *traces = description.sections.shape[1:]
        self.colour, self._freedom = Filter(description.posterior_root, traces), Filter(description.freedom, traces)
        self.directions = [turn for turn in (False, True) if traces[not turn] >= min(_NARROWEST_SECTION, max(traces))]

    def _by_section(self, state: Tensor, alpha_bar: float, turn: bool, flip: bool = False) -> Tensor:
        """Both of the network's outputs along the channel axis, from inline sections or, with `turn`, crosslines."""

        def facing(cube: Tensor) -> Tensor:
            cube = cube.mT if turn else cube
            return (cube.flip(-1) if flip else cube).movedim(-2, -4)

        states, sections = facing(state), facing(self.description.sections.to(self.dtype))
        which, outputs = torch.arange(len(sections), device=state.device).repeat(len(states)), []
        count = max(1, _CELLS_A_CALL // states[0, 0, 0].numel())
        for part, numbers in zip(states.flatten(0, 1).split(count), which.split(count), strict=True):
            told = self.description.summary[None]
            outputs.append(torch.cat(self.network(part, part.new_tensor([alpha_bar]), sections[numbers], told), dim=1))
        output = torch.cat(outputs).unflatten(0, states.shape[:2]).movedim(-4, -2)
        output = output.flip(-1) if flip else output
        return output.mT if turn else output

    @cached_property
    def first_step(self) -> tuple[Tensor, Tensor]:
        """The posterior mean and its mean absolute error. Pure noise says nothing, so all members share it."""
        nothing = torch.zeros_like(self.description.mean[None], dtype=torch.float32)
        with torch.no_grad():
            views = [self._by_section(nothing, 0, turn, flip) for turn in self.directions for flip in (False, True)]
        correction, log_spread = torch.cat(views).mean(dim=0).chunk(2)
        return self._freedom(correction, self.rows), log_spread.clamp(-5, 2).exp()

    def denoise(self, noisy: Tensor, alpha_bar: float, step: int) -> Tensor:
        """In a cube, the steps take inlines and crosslines by turns."""
        if alpha_bar == 0:
            return self.first_step[0].expand_as(noisy)
        state = alpha_bar**0.5 * noisy
        correction = self._by_section(state, alpha_bar, self.directions[step % len(self.directions)])[:, :3]
        return state + (1 - alpha_bar) ** 0.5 * self._freedom(correction, self.rows)

    def coloured(self, white: Noise) -> Callable[[int], Tensor]:
        return lambda step: self.colour(white(step), self.rows)

    @torch.no_grad()
    def sample(self, white: Noise, steps: int = _STEPS) -> Generator[float, None, Tensor]:
        alpha_bars = [0.0, *even_angles(steps)]
        return (
            yield from sample_ddim(lambda x, n: self.denoise(x, alpha_bars[n], n), self.coloured(white), alpha_bars)
        )
