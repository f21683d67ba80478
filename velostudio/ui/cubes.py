"""Three 3D views with one camera and one set of slice planes."""

from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget
from pyvistaqt import QtInteractor

from velostudio.project.overlays import horizon_rows, well_tracks
from velostudio.project.study import Study
from velostudio.survey.grid import Floats, Grid
from velostudio.survey.volume import Volume
from velostudio.ui import theme, uncertainty_actors, units
from velostudio.ui.colour_bar import ColourBar
from velostudio.ui.colours import Scale
from velostudio.ui.layers import Layer, Layers
from velostudio.ui.scene import Frame, Scene
from velostudio.ui.tasks import Tasks, single_step

_MILLISECONDS_AFTER_A_CHANGE, _MILLISECONDS_BETWEEN_VIEWS = 30, 6


class CubePanel(QWidget):
    """Shows the result's mean, deviation and error, or the one layer on the slices while there is no result."""

    def __init__(self, study: Study, layers: Layers, tasks: Tasks) -> None:
        super().__init__()
        self.study, self.layers, self.tasks = study, layers, tasks
        self._extras: object = None
        self.shown: list[Layer] = []
        self.view = QtInteractor(self, shape=(1, 3), border=False, multi_samples=0, lighting="none", auto_update=False)
        self.view.setAcceptDrops(False)
        self.view.link_views()
        self.view.enable_terrain_style(mouse_wheel_zooms=1.1)
        self.view.installEventFilter(self)
        self.scenes = [Scene(renderer, self, self._schedule) for renderer in self.view.renderers]
        self.view.GetRenderWindow().AddObserver("StartEvent", self._before_render)
        self.titles = [theme.label(kind="heading") for _ in self.scenes]
        self.colour_bars = [ColourBar() for _ in self.scenes]
        self._furnished: dict[Scene, object] = {}
        self._framed: object = None
        self._drag: tuple[int, int, Floats, Floats] | None = None
        self._redraw = QTimer(self, singleShot=True, interval=0)
        self._redraw.timeout.connect(self._draw)
        above, below = QHBoxLayout(), QHBoxLayout()
        for title, bar in zip(self.titles, self.colour_bars, strict=True):
            title.setAlignment(Qt.AlignmentFlag.AlignCenter)
            title.setMinimumWidth(1)
            above.addWidget(title, 1)
            below.addWidget(bar, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 3, 0, 0)
        layout.setSpacing(3)
        layout.addLayout(above)
        layout.addWidget(self.view, 1)
        layout.addLayout(below)
        study.changed.connect(self.refresh)
        study.view_changed.connect(self.refresh)
        study.cursor_moved.connect(self._schedule)
        self.refresh()

    def warm_up(self) -> None:
        """Compile the shaders on a dummy now, so that the first real volume appears without a pause."""
        grid = Grid.regular((2, 2, 2), (1, 1, 1))
        layer = Layer("", Volume("", grid, np.zeros(grid.shape)), Scale("", "batlow", 0, 1, ""))
        for scene in self.scenes:
            scene.renderer.DrawOn()
            scene.show_layer(layer, Frame(grid, 1), (0, 0, 0))
            scene.show_furniture(Frame(grid, 1), [], [], 0)
        self.scenes[0].label_axes()
        self._aim_camera()
        self.view.grabFramebuffer()
        self.refresh()

    def refresh(self) -> None:
        if (ensemble := self.study.ensemble) is not None:
            names = ["mean", "std", "member" if ensemble.error is None else "error"]
            self.shown = [self.layers.of_result(ensemble, name) for name in names]
        else:
            key = self.layers.shown_key()
            self.shown = [self.layers.get(key)] if key else []
        for number, (scene, title, bar) in enumerate(zip(self.scenes, self.titles, self.colour_bars, strict=True)):
            used = number < len(self.shown)
            title.setVisible(used)
            bar.setVisible(used)
            scene.renderer.SetDraw(used)
            scene.renderer.SetInteractive(used)
            if used:
                title.setText(self.shown[number].title)
                bar.show_scale(self.shown[number].scale)
                scene.renderer.SetViewport(number / len(self.shown), 0, (number + 1) / len(self.shown), 1)
        # The pause lets the slices paint, and input through, before the 3D views take their turn.
        self._redraw.start(_MILLISECONDS_AFTER_A_CHANGE)

    def _schedule(self) -> None:
        self._redraw.start(0)

    def _draw(self) -> None:
        if not self.shown or not self.isVisible():
            return
        state, grid = self.study.state, self.shown[0].volume.grid
        frame = Frame(grid, self.study.view.get("exaggeration", 1.0))
        tracks, horizons = well_tracks(state, grid), horizon_rows(state, grid, self.study.view.get("hidden", ()))
        geometry = (grid.shape, grid.domain, tuple(frame.cell), len(self.shown))
        furniture = (
            geometry,
            [t.item for t in tracks],
            [h for h, _ in horizons],
            state.scenario.prior_depth,
            theme.current(),
            units.name("m"),
        )
        for scene, layer in zip(self.scenes, self.shown, strict=False):
            if unfurnished := self._furnished.get(scene) != furniture:
                self._furnished[scene] = furniture
                scene.show_furniture(frame, tracks, horizons, state.scenario.prior_depth)
            if scene.show_layer(layer, frame, self.study.cursor.on(grid)) or unfurnished:
                # One view a turn: all three at once would stall the window.
                self._redraw.start(_MILLISECONDS_BETWEEN_VIEWS)
                return
        if geometry != self._framed:
            self._framed = geometry
            self._aim_camera()
        self._request_extras(frame)
        self.view.update()

    def _request_extras(self, frame: Frame) -> None:
        view, ensemble = self.study.view, self.study.ensemble if self.study.preview is None else None
        threshold, cloud = self.layers.threshold if view.get("isosurface") else None, view.get("cloud", False)
        wanted = ensemble and (threshold or cloud) and (ensemble, threshold, cloud, frame, self.shown[1].scale)
        if wanted == self._extras:
            return
        self._extras = wanted
        for scene in self.scenes:
            scene.show_extra(None)

        def show(extras: uncertainty_actors.Uncertainty) -> None:
            if wanted == self._extras and self.shown:
                if extras.surface is not None and extras.surface.n_points:
                    self.scenes[0].show_extra(uncertainty_actors.surface_actor(extras.surface, frame))
                if extras.cloud is not None:
                    self.scenes[1].show_extra(uncertainty_actors.cloud_actor(extras.cloud, frame, self.shown[1].scale))
                self.view.update()

        if wanted and ensemble:
            self.tasks.start(
                single_step("Preparing the 3D view", partial(uncertainty_actors.prepare, ensemble, threshold, cloud)),
                show,
            )

    def _before_render(self, *_: object) -> None:
        for scene in self.scenes[: len(self.shown)]:
            scene.label_axes()
        self.scenes[0].renderer.ResetCameraClippingRange()

    def reset_view(self) -> None:
        self._aim_camera()
        self.view.update()

    def _aim_camera(self) -> None:
        frame, camera = self.scenes[0].frame, self.view.camera
        if frame is None:
            return
        corners = frame.to_scene(frame.limits)
        radius = float(np.linalg.norm(corners[1] - corners[0])) / 2
        _, ny, nx = frame.grid.shape
        direction = np.array([0.2, -1, 0.25] if ny == 1 else [1, -0.2, 0.25] if nx == 1 else [0.62, -1, 0.55])
        aspect = self.view.width() / max(len(self.shown), 1) / max(self.view.height(), 1)
        camera.up, camera.view_angle = (0, 0, 1), 18
        camera.focal_point = corners.mean(axis=0) - [0, 0, 0.05 * radius]
        distance = (
            radius
            / np.tan(np.radians(9))
            * max(0.85 + 0.2 * abs(corners[1, 2] - corners[0, 2]) / radius, 1.25 / aspect)
        )
        camera.position = np.array(camera.focal_point) + direction / np.linalg.norm(direction) * distance

    def _display_point(self, position: QPointF) -> Floats:
        """VTK counts device pixels from the bottom."""
        return np.array([position.x(), self.view.height() - position.y()]) * self.view.devicePixelRatioF()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A drag that starts on a plane moves it. VTK gets other drags, and no keys: its `q` would close the view."""
        kind = event.type()
        if kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
            return True
        if kind == QEvent.Type.Show:
            self._schedule()
        if not isinstance(event, QMouseEvent) or not self.shown or self.scenes[0].frame is None:
            return False
        pixel, grid = self._display_point(event.position()), self.shown[0].volume.grid
        if (
            kind == QEvent.Type.MouseButtonPress
            and event.button() == Qt.MouseButton.LeftButton
            and not event.modifiers()
        ):
            column = int(event.position().x() * len(self.shown) / self.view.width())
            scene, index = self.scenes[min(column, len(self.shown) - 1)], self.study.cursor.on(grid)
            hit = scene.plane_under(pixel[0], pixel[1], index) if scene.frame else None
            if hit and grid.shape[hit[0]] > 1:
                axis, point = hit
                self._drag = (axis, index[axis], pixel, scene.pixel_of(point + np.eye(3)[axis]) - scene.pixel_of(point))
        elif self._drag and kind == QEvent.Type.MouseMove:
            axis, position, start, pixels_a_step = self._drag
            steps = float((pixel - start) @ pixels_a_step) / max(float(pixels_a_step @ pixels_a_step), 1e-3)
            self.study.move_slice(grid, axis, position + round(steps))
        elif self._drag and kind == QEvent.Type.MouseButtonRelease:
            self._drag = None
            return True
        return self._drag is not None

    def shut_down(self) -> None:
        self._redraw.stop()
        self.shown = []
        for signal in (self.study.changed, self.study.view_changed):
            signal.disconnect(self.refresh)
        self.view.GetRenderWindow().RemoveObservers("StartEvent")
        self.view.close()
