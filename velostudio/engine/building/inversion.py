"""Fit log velocity to an image, keeping it blocky in depth and continuous along the dips.

The absolute-value penalties are met by reweighted least squares. Each round is solved by conjugate
gradients in a cosine basis, where the problem is nearly diagonal and long wavelengths converge
as fast as short ones.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from velostudio.engine.building.evidence import Evidence
from velostudio.engine.building.structure import Dips
from velostudio.engine.building.tie import STRETCH_SMOOTHING, Tie
from velostudio.engine.building.wavelet import Convolution, convolution_matrix, reflectivity
from velostudio.engine.filters import along, cosine_basis, smooth
from velostudio.engine.solvers import improve

# Weights against a unit-variance image; chosen on procedural geology.
_ALONG_DIP, _ALONG_DIP_SOFTENING = 55.0, 0.005
_IN_DEPTH, _IN_DEPTH_SOFTENING = 8.0, 0.01
_WHITE_FLOOR, _NEGLIGIBLE = 0.04, 1e-5
_SOFTENING_BY_ROUND = (2.5, 1.5, 1.0)
_STEPS_A_ROUND = 7


class Inversion:
    def __init__(self, image: Tensor, tie: Tie, dips: Dips, start: Tensor, evidence: Evidence, damping: float) -> None:
        """`start` is log velocity; its known and locked cells stay, and `damping` pulls the rest toward it."""
        self.image, self.tie, self.start, self.damping = image, tie, start, damping
        self.model, known_rows = start.clone(), len(evidence.known)
        self.free = None if evidence.locked is None else evidence.locked.isnan()
        self.live = image.any(dim=0).float()
        nz, ny, nx = start.shape
        identity = torch.eye(nz, device=start.device)
        self.step_down = torch.diff(identity, dim=0, append=identity[-1:])
        self.lateral_axes = [axis for axis in (1, 2) if start.shape[axis] > 1]
        self.half_slopes = {
            axis: torch.add(*_neighbours(dips.slopes[axis - 1], axis)) / 4 for axis in self.lateral_axes
        }
        self.lateral_trust = {axis: _ALONG_DIP * torch.rsqrt(1 + 4 * s * s) for axis, s in self.half_slopes.items()}

        free = self.step_down[:, known_rows:].double()
        vertical_wavenumber, vertical = torch.linalg.eigh(free.T @ free)
        self.vertical_wavenumber = vertical_wavenumber.float()
        self.vertical = torch.nn.functional.pad(vertical.T.float(), (known_rows, 0))
        (self.inline, ky), (self.crossline, kx) = cosine_basis(ny, start.device), cosine_basis(nx, start.device)
        self.lateral_wavenumber = ky[:, None] + kx
        self._describe_noise()

    def _describe_noise(self) -> None:
        """Take the noise to share the wavelet's band, over a white floor that covers the tie's own errors."""
        nz = len(self.start)
        velocities = smooth(self.start, [STRETCH_SMOOTHING]).flatten(1)
        picks = torch.linspace(0, velocities.shape[1] - 1, 8).long()
        taps = torch.tensor(self.tie.wavelet.taps(velocities[:, picks].cpu().numpy().T)).to(self.start)
        filters = convolution_matrix(taps)
        band = (filters @ filters.mT).mean(dim=0)
        covariance = band / band.diagonal().mean() + _WHITE_FLOOR * torch.eye(nz, device=band.device)
        self.precision = torch.linalg.inv(covariance.double()).float() / self.tie.noise**2
        # Its far corners are all but zero, and cutting them lets long traces be filtered in bands.
        self.precision *= self.precision.abs() > _NEGLIGIBLE * self.precision.max()
        response = filters @ (self.step_down @ self.vertical.T) / 2
        self.image_curvature = (response * (self.precision @ response)).sum(dim=1).mean(dim=0)

    def iterate(self) -> Iterator[float]:
        """Improve `model`, yielding the share of the work that is done."""
        for round_, softening in enumerate(_SOFTENING_BY_ROUND):
            self._reweight(softening)
            gradient = self._gradient(self.model, self.convolve(reflectivity(self.model)) - self.image)
            residual = -gradient.add_(self.model - self.start, alpha=self.damping)
            steps = islice(improve(self.model, self._curvature, residual, self._precondition), _STEPS_A_ROUND)
            for step, _ in enumerate(steps, 1):
                yield (round_ + step / _STEPS_A_ROUND) / len(_SOFTENING_BY_ROUND)
            self.model.clamp_(np.log(200), np.log(9000))

    def zero_phase_image(self) -> Tensor:
        """The image under its matched filter, at unit deviation: free of the wavelet's phase and polarity."""
        matched = self._back_project(self.image)
        return matched / matched.std()

    def unexplained(self) -> Tensor:
        """The change of log velocity asked for by what the model leaves of the image, trace by trace."""
        misfit = self.image - self.convolve(reflectivity(self.model))
        spectrum = along(self.vertical @ self.step_down.T / 2, self._back_project(misfit), 0)
        curvature = self.image_curvature + 100 * self.vertical_wavenumber + 100
        return along(self.vertical.T / curvature, spectrum, 0)

    def expected_error(self) -> float:
        """The posterior deviation of log velocity, were the last round's problem diagonal."""
        return float(self.inverse_diagonal.mean().sqrt())

    def _reweight(self, softening: float) -> None:
        self.convolve = Convolution(self.tie.wavelet, smooth(self.model, [STRETCH_SMOOTHING]))
        self.sensitivity = (1 - reflectivity(self.model) ** 2) / 2
        steps = _steps_down(self.model)
        self.vertical_weight = _IN_DEPTH * torch.rsqrt(steps * steps + (softening * _IN_DEPTH_SOFTENING) ** 2)
        slope = _slope_of(steps)
        self.lateral_weight = {
            axis: self.lateral_trust[axis]
            * torch.rsqrt(self._along_dip(self.model, slope, axis) ** 2 + (softening * _ALONG_DIP_SOFTENING) ** 2)
            for axis in self.lateral_axes
        }
        lateral = float(np.mean([float(weight.mean()) for weight in self.lateral_weight.values()] or [0]))
        vertical = self.image_curvature + self.vertical_weight.mean() * self.vertical_wavenumber + self.damping
        self.inverse_diagonal = 1 / (vertical[:, None, None] + lateral * self.lateral_wavenumber)

    def _along_dip(self, model: Tensor, slope: Tensor, axis: int) -> Tensor:
        near, far = _neighbours(model, axis)
        return (far - near).addcmul_(self.half_slopes[axis], torch.add(*_neighbours(slope, axis)))

    def _back_project(self, image: Tensor) -> Tensor:
        return self.convolve.adjoint(along(self.precision, image, 0).mul_(self.live))

    def _curvature(self, direction: Tensor) -> Tensor:
        synthetic = self.convolve(_steps_down(direction).mul_(self.sensitivity))
        return self._gradient(direction, synthetic).add_(direction, alpha=self.damping)

    def _gradient(self, model: Tensor, image_misfit: Tensor) -> Tensor:
        """Of the image term, given its misfit, and of the two roughness terms at `model`."""
        steps = _steps_down(model)
        by_step = self._back_project(image_misfit).mul_(self.sensitivity).addcmul_(steps, self.vertical_weight)
        slope, gradient, by_slope = _slope_of(steps), torch.zeros_like(model), steps.zero_()
        for axis in self.lateral_axes:
            force = self._along_dip(model, slope, axis).mul_(self.lateral_weight[axis])
            near, far = _neighbours(gradient, axis)
            near.sub_(force)
            far.add_(force)
            for side in _neighbours(by_slope, axis):
                side.addcmul_(force, self.half_slopes[axis])
        # The adjoints of _slope_of, and then of _steps_down.
        by_slope[[0, -1]] *= 2
        by_step = by_step[:-1].add_(by_slope[:-1], alpha=0.5).add_(by_slope[1:], alpha=0.5)
        gradient[:-1] -= by_step
        gradient[1:] += by_step
        return gradient

    def _precondition(self, residual: Tensor) -> Tensor:
        residual = residual if self.free is None else residual * self.free
        spectrum = along(self.crossline, along(self.inline, along(self.vertical, residual, 0), 1), 2)
        spectrum *= self.inverse_diagonal
        direction = along(self.vertical.T, along(self.inline.T, along(self.crossline.T, spectrum, 2), 1), 0)
        return direction if self.free is None else direction.mul_(self.free)


def _steps_down(cube: Tensor) -> Tensor:
    """Zero under the last row."""
    steps = torch.empty_like(cube)
    torch.sub(cube[1:], cube[:-1], out=steps[:-1])
    steps[-1] = 0
    return steps


def _slope_of(steps: Tensor) -> Tensor:
    """The mean of the steps above and below each row, or the one that an end row has."""
    slope = torch.empty_like(steps)
    torch.lerp(steps[:-1], steps[1:], 0.5, out=slope[1:])
    slope[0], slope[-1] = steps[0], steps[-2]
    return slope


def _neighbours(cube: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Views of each trace, and of the next one along `axis`."""
    pairs = cube.shape[axis] - 1
    return cube.narrow(axis, 0, pairs), cube.narrow(axis, 1, pairs)
