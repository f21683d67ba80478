"""One 3D view's actors: three slice planes, the box with its labels, the wells and the prior depth.

Space is local metres, since UTM would break float32: x along crosslines, y along inlines, z upward.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import pyvista as pv
from PySide6.QtCore import QObject
from vtkmodules.vtkCommonCore import VTK_FONT_FILE
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkBillboardTextActor3D, vtkImageActor, vtkProp3D, vtkTextRenderer

from velostudio.project.items import Item
from velostudio.project.overlays import WellTrack
from velostudio.project.study import Index
from velostudio.survey.grid import Floats, Grid
from velostudio.ui import theme, units
from velostudio.ui.colours import ticks
from velostudio.ui.feed import SliceFeed
from velostudio.ui.layers import Layer
from velostudio.ui.section import CROSSLINE, INLINE, Z, axis_values, z_unit_name

_LARGEST_TEXTURE = 512
_METRES_A_SECOND = 3500
"""Gives a time volume a height that can be read."""


@dataclass(frozen=True)
class Frame:
    """Between fractional (row, inline, crossline) and the scene."""

    grid: Grid
    exaggeration: float

    @cached_property
    def cell(self) -> Floats:
        grid = self.grid
        height = grid.z_step * (1 if grid.domain == "depth" else _METRES_A_SECOND)
        origin, across, down = (complex(grid.x[trace], grid.y[trace]) for trace in ((0, 0), (0, -1), (-1, 0)))
        mirrored = ((across - origin).conjugate() * (down - origin)).imag < 0
        return np.array([-height * self.exaggeration, grid.bins[0] * (-1 if mirrored else 1), grid.bins[1]])

    @property
    def limits(self) -> Floats:
        return np.array([[0, 0, 0], self.grid.shape]) - 0.5

    def outline(self, axis: int, position: int) -> Floats:
        """The four corners of a slice."""
        down, across = np.delete(self.limits, axis, 1).T
        return np.insert(np.stack([down[[0, 0, 1, 1]], across[[0, 1, 1, 0]]], axis=1), axis, position, 1)

    def to_scene(self, positions: Floats) -> Floats:
        return (positions * self.cell)[..., ::-1]

    def to_index(self, points: Floats) -> Floats:
        return points[..., ::-1] / self.cell


class Scene:
    def __init__(self, renderer: pv.Renderer, owner: QObject, redraw: Callable[[], object]) -> None:
        # Otherwise a name with dollar signs in it is typeset as mathematics.
        vtkTextRenderer.GetInstance().SetDefaultBackend(vtkTextRenderer.FreeType)
        self.renderer = renderer
        self.frame: Frame | None = None
        self.feeds = [SliceFeed(owner, axis, redraw, _LARGEST_TEXTURE) for axis in range(3)]
        self._layers: dict[int, Layer] = {}
        self._extra: vtkProp3D | None = None
        self._planes = [vtkImageActor() for _ in range(3)]
        self._drawn: list[tuple[object, ...]] = [()] * 3
        self._furniture: list[object] = []
        self._axis_labels: list[vtkBillboardTextActor3D] = []
        self._labelled_corners: object = None
        self._edges = pv.PolyData(
            np.zeros((12, 3)), lines=[n for at in (0, 4, 8) for n in (5, at, at + 1, at + 2, at + 3, at)]
        )
        self._add_lines(self._edges, theme.CURSOR_COLOUR, 1)
        self._furniture = []
        for plane in self._planes:
            plane.VisibilityOff()
            plane.InterpolateOff()
            renderer.AddActor(plane)

    def show_layer(self, layer: Layer, frame: Frame, index: Index) -> bool:
        """True if it painted more than a slice that had moved."""
        self.frame, shape, repainted = frame, frame.grid.shape, False
        self._edges.points = frame.to_scene(np.vstack([frame.outline(axis, index[axis]) for axis in range(3)]))
        for axis, plane in enumerate(self._planes):
            down, across = (each for each in range(3) if each != axis)
            plane.SetVisibility(min(shape[down], shape[across]) > 1)
            drawn = (layer.appearance, frame, index[axis])
            if drawn == self._drawn[axis] or not plane.GetVisibility():
                continue
            colours = self.feeds[axis].picture(layer, index[axis])
            # Until a slice has been read, the last one stays where it was, if it is of the same volume.
            if colours is None:
                plane.SetVisibility(self._drawn[axis][:2] == drawn[:2])
                continue
            repainted |= self._drawn[axis][:2] != drawn[:2]
            self._drawn[axis], self._layers[axis] = drawn, layer
            image = pv.ImageData(dimensions=(colours.shape[1], colours.shape[0], 1))
            image.point_data["colours"] = colours.reshape(-1, 4)
            plane.SetInputData(image)
            plane.SetForceOpaque(bool(colours[..., 3].all()))
            # The picture's columns, rows and normal, stretched to fill the cells of the slice.
            steps = np.eye(3)[[across, down, axis]] * [
                [shape[across] / colours.shape[1]],
                [shape[down] / colours.shape[0]],
                [1],
            ]
            origin = (steps[0] + steps[1]) / 2 - 0.5 + steps[2] * (index[axis] + 0.5)
            matrix = vtkMatrix4x4()
            matrix.DeepCopy(np.r_[frame.to_scene(np.vstack([steps, origin])).T.ravel(), 0, 0, 0, 1])
            plane.SetUserMatrix(matrix)
            plane.GetMapper().BorderOn()
        return repainted

    def show_extra(self, actor: vtkProp3D | None) -> None:
        """An isosurface or a cloud."""
        if self._extra:
            self.renderer.RemoveViewProp(self._extra)
        if actor:
            self.renderer.AddViewProp(actor)
        self._extra = actor

    def show_furniture(
        self,
        frame: Frame,
        tracks: Sequence[WellTrack],
        horizons: Sequence[tuple[Item, Floats]],
        prior_depth: float | None,
    ) -> None:
        for actor in self._furniture:
            self.renderer.RemoveActor(actor)
        self._furniture, self._labelled_corners = [], None
        self.renderer.set_background(theme.current().canvas)
        bounds = np.sort(frame.to_scene(frame.limits), axis=0).T.ravel()
        self._add_lines(pv.Box(bounds).outline(), theme.current().muted, 1)
        if prior_depth is not None and frame.grid.domain == "depth":
            bounds[4:] = (prior_depth - frame.grid.z_start) / frame.grid.z_step * frame.cell[Z]
            self._add_lines(pv.Box(bounds).outline(), theme.PRIOR_COLOUR, 2)
        for track in tracks:
            # A well far outside the survey would shrink everything else.
            if (np.abs(track.path[:, 1:] - frame.limits.mean(axis=0)[1:]) * np.abs(frame.cell[1:])).min(
                axis=0
            ).max() > np.ptp(bounds[:4]) + 3000:
                continue
            path = frame.to_scene(track.path)
            head = path[0] + [0, 0, 0.06 * frame.grid.rows * -frame.cell[Z]]
            self._add_lines(pv.lines_from_points(np.vstack([head, path])), theme.WELL_COLOUR, 2.5)
            self._furniture.append(self._add_text(track.item.name, head, theme.current().text, above=True))
        for _, rows in horizons:
            self._add_horizon(frame, rows)

    def _add_horizon(self, frame: Frame, rows: Floats) -> None:
        stride = -(-max(rows.shape) // 24)
        points = frame.to_scene(np.dstack([rows, *np.indices(rows.shape)]))
        lines = [line[np.isfinite(line[:, 2])] for line in (*points[::stride], *points[:, ::stride].swapaxes(0, 1))]
        if meshes := [pv.lines_from_points(line[:: 1 + len(line) // 100]) for line in lines if len(line) > 1]:
            self._add_lines(pv.merge(meshes, merge_points=False), theme.HORIZON_COLOUR, 1)

    def _add_lines(self, mesh: pv.DataSet, colour: str, width: float) -> None:
        actor = pv.Actor(mapper=pv.DataSetMapper(mesh))
        actor.prop.color, actor.prop.line_width, actor.prop.lighting = colour, width, False
        self.renderer.AddActor(actor)
        self._furniture.append(actor)

    def _add_text(self, text: str, point: Floats, colour: str, above: bool = False) -> vtkBillboardTextActor3D:
        actor = vtkBillboardTextActor3D()
        actor.SetInput(text)
        actor.SetPosition(*point)
        style = actor.GetTextProperty()
        style.SetColor(*pv.Color(colour).float_rgb)
        style.SetFontSize(11)
        style.SetFontFamily(VTK_FONT_FILE)
        style.SetFontFile(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"))
        style.SetBackgroundColor(*pv.Color(theme.current().canvas).float_rgb)
        style.SetBackgroundOpacity(1)
        actor.ForceOpaqueOn()
        style.SetJustificationToCentered()
        style.SetVerticalJustification(0 if above else 1)
        self.renderer.AddActor(actor)
        return actor

    def label_axes(self) -> None:
        """Depth goes on the edge that is leftmost on screen, and the lines on the two nearest at the base."""
        frame, camera = self.frame, self.renderer.GetActiveCamera()
        if frame is None:
            return
        grid, view = frame.grid, np.array(camera.GetDirectionOfProjection())
        corners = np.array([[frame.limits[1, Z], y, x] for y, x in itertools.product(*frame.limits[:, 1:].T)])
        points = frame.to_scene(corners)
        nearest, leftmost = int((points @ view).argmin()), int((points @ np.cross(view, camera.GetViewUp())).argmin())
        if self._labelled_corners == (nearest, leftmost):
            return
        self._labelled_corners = (nearest, leftmost)
        for actor in self._axis_labels:
            self.renderer.RemoveActor(actor)
        self._axis_labels = []
        size = float(np.linalg.norm(np.ptp(frame.to_scene(frame.limits), axis=0)))
        for axis, name in ((Z, ""), (INLINE, "Inline"), (CROSSLINE, "Crossline")):
            if grid.shape[axis] == 1:
                continue
            corner = corners[leftmost if axis == Z else nearest]
            outward = np.sign(corner - frame.limits.mean(axis=0)) * (np.arange(3) != axis) * [0, 1, 1]
            offset = frame.to_scene(outward / np.abs(frame.cell)) * 0.05 * size - [0, 0, 0.03 * size * (axis != Z)]
            first, step = axis_values(grid, axis)
            last = first + step * (grid.shape[axis] - 1)
            margin = 0.12 * (last - first)
            unit = f" {units.name(z_unit_name(grid))}" if axis == Z else ""
            values = ticks(first, last - margin, 4.6) if axis == Z else ticks(first + margin, last - margin, 2.4)
            if grid.shape[axis] * abs(frame.cell[axis]) < 0.25 * size:
                values = values[len(values) // 2 :][:1]
            marks = [(value, f"{value:g}{unit}", offset) for value in values] + [
                ((first + last) / 2, name, 2.6 * offset)
            ]
            for value, text, shift in marks:
                position = np.where(np.arange(3) == axis, (value - first) / step, corner)
                self._axis_labels.append(self._add_text(text, frame.to_scene(position) + shift, theme.current().text))

    def ray(self, x: float, y: float) -> Floats:
        """The near and far ends of the line of sight through a pixel, as fractional indices."""
        assert self.frame
        ends = []
        for depth in (0, 1):
            self.renderer.SetDisplayPoint(x, y, depth)
            self.renderer.DisplayToWorld()
            *point, weight = self.renderer.GetWorldPoint()
            ends.append(np.array(point) / weight)
        return self.frame.to_index(np.array(ends))

    def plane_under(self, x: float, y: float, index: Index) -> tuple[int, Floats] | None:
        """The axis of the first slice plane under a pixel, and where it is met."""
        assert self.frame
        (near, far), (low, high) = self.ray(x, y), self.frame.limits
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = (np.array(index) - near) / (far - near)
            for axis in np.argsort(shares):
                point = near + shares[axis] * (far - near)
                if self._planes[axis].GetVisibility() and ((point >= low) & (point <= high)).all():
                    return int(axis), point
        return None

    def pixel_of(self, position: Floats) -> Floats:
        assert self.frame
        self.renderer.SetWorldPoint(*self.frame.to_scene(position), 1)
        self.renderer.WorldToDisplay()
        return np.array(self.renderer.GetDisplayPoint()[:2])
