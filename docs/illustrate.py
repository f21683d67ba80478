"""Follow the tutorial on the demo survey and save its pictures: ./run test docs/illustrate.py"""

from pathlib import Path

from driver import Driver
from PySide6.QtCore import QPointF, QSettings

PICTURES = Path(__file__).parent / "pictures"


def test_follow_the_tutorial(qtbot, tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))
    user = Driver(qtbot)
    window = user.window
    window.use_theme("dark")

    def picture(name):
        user.wait_until_idle()
        qtbot.wait(300)
        assert not window.banner.isVisible(), window.banner.text.text()
        PICTURES.mkdir(exist_ok=True)
        assert window.grab().save(str(PICTURES / f"{name}.png"))

    user.click(window.welcome.demo_button)
    user.wait(lambda: user.study.state.items)
    user.wait_until_idle()
    user.click_on(user.map, (64, 70, 30))
    user.click_on(user.crossline, (100, 48, 30))
    picture("studio")

    window.use_theme("light")
    user.button_menu(window.run_panel.scenarios.button, "Duplicate")
    user.choose(window.slices.bar.chooser, "True velocity")
    user.press_tool("polygon")
    for inline in (38, 58):
        user.study.move_slice(user.inline.grid, 1, inline)
        for row, crossline in [(62, 70), (50, 90), (62, 112), (76, 92), (62, 70)]:
            user.click_on(user.inline, (row, inline, crossline))
        user.wait_until_idle()
    user.press_tool("browse")
    user.click_on(user.inline, (62, 58, 90))
    user.study.move_slice(user.inline.grid, 1, 48)
    user.choose(window.edit_panel.operation, "Flood salt")
    user.click(window.edit_panel.apply_button)
    user.wait_until_idle()
    user.button_menu(window.edit_panel.select_button, "Nothing")
    user.open_tab("Well tie")
    picture("edit")

    user.open_tab("Sample")
    user.run(members=10)
    user.choose(window.slices.bar.chooser, "Result: Mean")
    window.slices.bar.corender.setChecked(True)
    user.open_tab("Compare")
    picture("compare")

    user.choose(window.run_panel.scenarios.chooser, "Base")
    user.open_tab("Statistics")
    picture("statistics")
    user.open_tab("Depth uncertainty")
    picture("depth")

    user.main_menu("File", "Open the elastic demo")
    user.wait(lambda: user.study.state.scenario.stacks)
    user.wait_until_idle()
    user.choose(window.slices.bar.quantity, "Vs")
    user.open_tab("3D")
    picture("inversion")
    user.open_tab("Stacks")
    picture("stacks")
    plot = user.open_tab("Crossplot").plot
    area = plot.getViewBox().sceneBoundingRect()
    shares = [(0.6, 0.1), (0.95, 0.3), (0.95, 0.95), (0.6, 0.95)]
    user.drag(plot.viewport(), *(area.topLeft() + QPointF(x * area.width(), y * area.height()) for x, y in shares))
    picture("crossplot")
    window.close()
