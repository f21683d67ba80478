"""The path of a borehole."""

from dataclasses import dataclass

import numpy as np

from velostudio.survey.grid import Floats


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Offsets from the kelly bushing, close enough along the hole to join with straight lines."""

    md: Floats
    east: Floats
    north: Floats
    tvd: Floats

    @classmethod
    def vertical(cls) -> "Trajectory":
        return cls(np.array([0.0, 1.0]), np.zeros(2), np.zeros(2), np.array([0.0, 1.0]))

    @classmethod
    def minimum_curvature(cls, md: Floats, inclination: Floats, azimuth: Floats) -> "Trajectory":
        """From stations in degrees; the hole is taken as vertical at the kelly bushing."""
        if md[0] > 0:
            md, inclination, azimuth = np.r_[0, md], np.r_[0, inclination], np.r_[azimuth[0], azimuth]
        dip, heading = np.radians(inclination), np.radians(azimuth)
        tangents = np.stack([np.sin(dip) * np.sin(heading), np.sin(dip) * np.cos(heading), np.cos(dip)], axis=1)
        fine = np.union1d(md, np.linspace(md[0], md[-1], 4000))
        middles = (fine[1:] + fine[:-1]) / 2
        leg = (np.searchsorted(md, middles) - 1).clip(0)
        share = ((middles - md[leg]) / np.diff(md)[leg])[:, None]
        # On a circular arc the tangent turns evenly from one station's to the next one's.
        turn = np.arccos((tangents[1:] * tangents[:-1]).sum(axis=1).clip(-1, 1))[leg, None].clip(1e-7, np.pi - 1e-7)
        direction = (np.sin((1 - share) * turn) * tangents[leg] + np.sin(share * turn) * tangents[leg + 1]) / np.sin(
            turn
        )
        offsets = np.vstack([np.zeros(3), np.cumsum(direction * np.diff(fine)[:, None], axis=0)])
        return cls(fine, *offsets.T)

    def at(self, md: Floats) -> tuple[Floats, Floats, Floats]:
        """East, north and true vertical depth: straight on past the last station, and vertical above the first."""
        beyond = np.maximum(md - self.md[-1], 0) / (self.md[-1] - self.md[-2])
        east, north, tvd = (
            np.interp(md, self.md, offset) + beyond * (offset[-1] - offset[-2])
            for offset in (self.east, self.north, self.tvd)
        )
        return east, north, tvd + np.minimum(md - self.md[0], 0)

    def straightened(self) -> "Trajectory":
        """The same depths, all under the wellhead."""
        return Trajectory(self.md, np.zeros_like(self.east), np.zeros_like(self.north), self.tvd)

    def md_at(self, tvd: Floats) -> Floats:
        """Where the hole first reaches each true vertical depth."""
        md = np.r_[-1e5, self.md, self.md[-1] + 1e5]
        return np.interp(tvd, np.maximum.accumulate(self.at(md)[2]), md)
