"""Above the slices: what they show, and the controls that go with it."""

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSpinBox, QToolButton, QWidget

from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import QUANTITIES
from velostudio.ui import theme
from velostudio.ui.colour_bar import ColourBar
from velostudio.ui.dialogs import choice_box, refill
from velostudio.ui.layers import MEMBER_KEY, PROBABILITY_KEY, SELECTION_KEY, Layers
from velostudio.ui.units import MeasureBox

_MILLISECONDS_A_MEMBER = 250


class LayerBar(QWidget):
    def __init__(self, layers: Layers) -> None:
        super().__init__()
        self.layers, self.study = layers, layers.study
        self.chooser, self.colour_bar = choice_box([], characters=22), ColourBar()
        self.quantity = choice_box([(title, name) for name, (title, _) in QUANTITIES.items()], characters=10)
        self.quantity.activated.connect(self._show_quantity)
        self.member, self.play = QSpinBox(), QToolButton(autoRaise=True)
        self.threshold = MeasureBox(layers.threshold, "m/s", 100, 10_000, decimals=0)
        self.corender = QCheckBox("Shade with the image")
        self.threshold.setKeyboardTracking(False)
        self.threshold.setSingleStep(50)
        self.member.setWrapping(True)
        self.play.setCheckable(True)
        self.play.setText("Play")
        self.colour_bar.setMaximumWidth(420)
        self._animation = QTimer(self, interval=_MILLISECONDS_A_MEMBER)
        self._animation.timeout.connect(self.member.stepUp)
        self.play.toggled.connect(self._animate)
        for signal in (self.member.valueChanged, self.threshold.valueChanged, self.corender.toggled):
            signal.connect(self._configure)
        self.chooser.activated.connect(self._show_chosen)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 0)
        for widget in (
            theme.label("Show", "heading"),
            self.quantity,
            self.chooser,
            self.member,
            self.play,
            self.threshold,
            self.corender,
        ):
            layout.addWidget(widget)
        layout.addStretch(1)
        layout.addWidget(self.colour_bar, 3)

    def _animate(self, playing: bool) -> None:
        (self._animation.start if playing else self._animation.stop)()

    def _show_quantity(self) -> None:
        shown = self.layers.shown_key() or ""
        layer = shown if shown.startswith("result:") and shown != SELECTION_KEY else "result:mean"
        self.study.set_view(quantity=self.quantity.currentData(), layer=layer)

    def _show_chosen(self) -> None:
        self.study.set_view(layer=self.chooser.currentData())

    def _configure(self) -> None:
        self.study.set_view(
            member=self.member.value(), threshold=self.threshold.amount, corender=self.corender.isChecked()
        )

    def refresh(self) -> None:
        key, view = self.layers.shown_key(), self.study.view
        self.quantity.setVisible(isinstance(self.study.whole_result, ElasticEnsemble))
        self.quantity.setCurrentIndex(self.quantity.findData(view.get("quantity", "vp")))
        refill(self.chooser, self.layers.titles())
        self.chooser.setCurrentIndex(self.chooser.findData(key))
        with QSignalBlocker(self.member), QSignalBlocker(self.corender):
            self.member.setMaximum(max(len(self.study.ensemble or ()) - 1, 0))
            self.member.setValue(view.get("member", 0))
            self.corender.setChecked(view.get("corender", False))
        self.threshold.show_amount(self.layers.threshold)
        self.member.setVisible(key == MEMBER_KEY)
        self.play.setVisible(key == MEMBER_KEY)
        self.play.setChecked(self.play.isChecked() and key == MEMBER_KEY)
        self.threshold.setVisible(
            key == PROBABILITY_KEY or (view.get("isosurface", False) and self.study.ensemble is not None)
        )
        layer = self.layers.get(key) if key else None
        self.corender.setVisible(
            layer is not None and layer.is_velocity and self.layers.image_on(layer.volume.grid) is not None
        )
        self.colour_bar.show_scale(layer.scale if layer else None)
