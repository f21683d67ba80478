"""From an elastic model to its angle stacks."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

_LARGEST_RATIO = 0.8
_NEAREST_TO_CRITICAL = 0.02
_WIDEST_LINEAR_ANGLE = 35.01
_TYPICAL_LOG = 8.0
"""Dividing all three properties alike changes no coefficient, and keeps float32 in range."""


def aki_richards(angles: Tensor, ratio: float) -> Tensor:
    """(angle, property) weights of the log contrasts, for angles in radians and a Vs/Vp `ratio`."""
    shear = ratio**2 * angles.sin() ** 2
    return torch.stack([0.5 / angles.cos() ** 2, -4 * shear, 0.5 - 2 * shear], dim=1)


def zoeppritz(above: Tensor, below: Tensor, angle: float | Tensor) -> Tensor:
    """The exact PP coefficient between (Vp, Vs, density) triples, after Aki and Richards' equation 5.40.

    Past the critical angle it keeps the value that it had just short of it, since a stack is muted there.
    """
    slowness = (torch.as_tensor(angle).sin() / above[0]).minimum((1 - _NEAREST_TO_CRITICAL) / below[0])
    ray = slowness**2
    p_up, s_up, p_down, s_down = ((v**-2 - ray).sqrt() for v in (above[0], above[1], below[0], below[1]))
    rigidity_step = 2 * (below[2] * below[1] ** 2 - above[2] * above[1] ** 2)
    lower, upper = below[2] - rigidity_step * ray, above[2] + rigidity_step * ray
    step = lower - above[2]
    shear = lower * s_up + upper * s_down
    coupling = (step - rigidity_step * p_down * s_up) * ray
    incident = p_up * (lower * shear - rigidity_step * s_down * coupling)
    rest = upper * p_down * shear + step * coupling
    return (incident - rest) / (incident + rest)


def needs_zoeppritz(angles: Tensor, chosen: str | None = None) -> bool:
    """The user may have `chosen` the operator by name."""
    return chosen == "zoeppritz" if chosen else float(angles.max().rad2deg()) > _WIDEST_LINEAR_ANGLE


def _spread(taps: Tensor, outputs: int, inputs: int, periodic: bool) -> Tensor:
    """The matrices that convolve with each row of centred `taps`."""
    half = taps.shape[-1] // 2
    lag = torch.arange(outputs, device=taps.device)[:, None] - torch.arange(inputs, device=taps.device)
    lag = (lag + inputs // 2) % inputs - inputs // 2 if periodic else lag
    return taps[..., (lag + half).clamp(0, 2 * half)] * (lag.abs() <= half)


@dataclass(frozen=True)
class Modelling:
    """As in pylops: each wavelet, centred, convolved with the weighted centred derivatives of the log properties."""

    angles: Tensor
    """In radians."""
    wavelets: Tensor
    """(stack, lag), of odd length."""
    ratio: Tensor
    """Vs/Vp at each cell of the stacks."""
    margin: int = 0
    """With a margin the model has that many more rows, which lie below the stacks and wrap round to above them."""

    @classmethod
    def about(cls, model: Tensor, angles: Tensor, wavelets: Tensor) -> "Modelling":
        return cls(angles, wavelets, (model[1] - model[0]).exp().clamp_(max=_LARGEST_RATIO))

    def with_margin(self, margin: int) -> "Modelling":
        return replace(self, margin=margin)

    @cached_property
    def _matrices(self) -> tuple[Tensor, Tensor, Tensor]:
        rows, margin = len(self.ratio), self.margin
        derivative = _spread(self.ratio.new_tensor([0.5, 0, -0.5]), rows + margin, rows + margin, margin > 0)
        if not margin:
            derivative[[0, -1]] = 0
        nearest = [*range(rows), *[rows - 1] * (margin // 2), *[0] * (margin - margin // 2)]
        return derivative, _spread(self.wavelets, rows, rows + margin, margin > 0), self.ratio[nearest].flatten(1) ** 2

    @cached_property
    def _weights(self) -> tuple[Tensor, Tensor]:
        """Those that hold in any rock, and those that grow with the square of Vs/Vp."""
        fixed = aki_richards(self.angles, 0)
        return fixed, aki_richards(self.angles, 1) - fixed

    def __call__(self, model: Tensor) -> Tensor:
        (derivative, convolution, squared_ratio), (fixed, shear) = self._matrices, self._weights
        slopes = derivative @ model.flatten(2)
        spikes = torch.tensordot(fixed, slopes, 1) + torch.tensordot(shear, slopes, 1) * squared_ratio
        return (convolution @ spikes).unflatten(2, model.shape[2:])

    def adjoint(self, stacks: Tensor) -> Tensor:
        (derivative, convolution, squared_ratio), (fixed, shear) = self._matrices, self._weights
        spikes = convolution.mT @ stacks.flatten(2)
        slopes = torch.tensordot(fixed.T, spikes, 1) + torch.tensordot(shear.T, spikes, 1) * squared_ratio
        return (derivative.T @ slopes).unflatten(2, stacks.shape[2:])

    def exact(self, model: Tensor) -> Tensor:
        """With Zoeppritz's coefficients; each is shared between the samples on either side of its interface."""
        vp, vs, density = (model - _TYPICAL_LOG).exp()
        rock = torch.stack([vp, vs.minimum(_LARGEST_RATIO * vp), density]).flatten(2)
        interfaces = torch.stack([zoeppritz(rock[:, :-1], rock[:, 1:], angle) for angle in self.angles])
        spikes = torch.nn.functional.pad((interfaces[:, 1:] + interfaces[:, :-1]) / 2, (0, 0, 1, 1))
        return (self._matrices[1] @ spikes).unflatten(2, model.shape[2:])

    def responses(self, frequencies: Tensor) -> Tensor:
        """(frequency, stack) complex gain of the wavelets, at radians a sample."""
        lags = torch.arange(self.wavelets.shape[1], device=frequencies.device) - self.wavelets.shape[1] // 2
        phases = torch.exp(-1j * frequencies[:, None] * lags)
        return phases @ self.wavelets.T.to(phases.dtype)


@dataclass(frozen=True)
class Problem:
    """What there is to invert."""

    stacks: Tensor
    """In the wavelets' units, and zero on dead traces."""
    initial: Tensor
    modelling: Modelling

    @cached_property
    def live(self) -> Tensor:
        """(stack, 1, inline, crossline)."""
        return self.stacks.any(dim=1, keepdim=True)

    @cached_property
    def unexplained(self) -> Tensor:
        """What the initial model leaves of the stacks."""
        return (self.stacks - self.modelling(self.initial)) * self.live

    def linearised_about(self, model: Tensor) -> "Problem":
        """With what Aki-Richards misses of Zoeppritz at `model` taken out of the stacks."""
        return replace(self, stacks=self.stacks - (self.modelling.exact(model) - self.modelling(model)) * self.live)
