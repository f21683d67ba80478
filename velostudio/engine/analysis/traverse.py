"""An arbitrary line through a volume."""

import itertools
from collections.abc import Sequence

import numpy as np

from velostudio.survey.grid import Floats
from velostudio.survey.volume import Samples, Volume


def shortest_order(points: Sequence[tuple[float, float]]) -> list[int]:
    """From the point that is farthest out, always on to the nearest that is left."""
    places = np.array(points)
    order = [int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmax())]
    while len(order) < len(places):
        distances = np.linalg.norm(places - places[order[-1]], axis=1)
        distances[order] = np.inf
        order.append(int(distances.argmin()))
    return order


def traverse(volume: Volume, corners: Sequence[tuple[float, float]]) -> tuple[Samples, Floats]:
    """(row, step) values along straight legs between world positions, and the metres to each corner."""
    grid, points = volume.grid, np.array(corners)
    distances = np.r_[0, np.cumsum([np.hypot(*(b - a)) for a, b in itertools.pairwise(points)])]
    steps = np.linspace(0, distances[-1], int(np.clip(distances[-1] / min(grid.bins), 1, 1500)) + 1)
    inline, crossline, outside = grid.locate(*(np.interp(steps, distances, axis) for axis in points.T))
    values = np.full((grid.rows, len(steps)), np.nan, np.float32)
    traces = np.transpose(grid.nearest_trace(inline, crossline)).tolist()
    for step in np.flatnonzero(outside <= max(grid.bins)):
        values[:, step] = volume.read(np.s_[:, *traces[step]])
    return values, distances
