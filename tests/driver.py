"""Works the window with the mouse and the keyboard, as a person would."""

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QMenu

from velostudio.ui.window import Window

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, qtbot):
        self.bot, self.window = qtbot, Window()
        self.study = self.window.study
        self.inline, self.crossline, self.map = self.window.slices.sections
        self.window.resize(1366, 768)
        self.window.show()
        self.window.load_in_background()
        self.wait(lambda: self.window.cubes is not None)

    def wait(self, condition):
        self.bot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def wait_until_idle(self):
        self.wait(
            lambda: not (self.window.tasks.running or self.window.opener.is_busy or self.window.runner.is_running)
        )
        self.bot.wait(30)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        for event in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window, event(QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, PLAIN))

    def click(self, widget, point=None, modifiers=PLAIN):
        self.bot.mouseClick(widget, LEFT, modifiers, point or widget.rect().center())

    def press_tool(self, name):
        commands = self.window.commands
        self.click(commands.toolbar.widgetForAction(commands.actions[name]))

    def click_on(self, section, position, modifiers=PLAIN):
        self.click(section.viewport(), section.pixel_of(position).toPoint(), modifiers)

    def drag(self, widget, *points):
        self.bot.mousePress(widget, LEFT, PLAIN, points[0].toPoint())
        for start, end in zip(points, points[1:], strict=False):  # noqa: RUF007
            for share in np.linspace(0.25, 1, 4):
                self.bot.mouseMove(widget, (start + (end - start) * float(share)).toPoint())
        self.bot.mouseRelease(widget, LEFT, PLAIN, points[-1].toPoint())

    def drag_on(self, section, *positions):
        self.drag(section.viewport(), *map(section.pixel_of, positions))

    def point_in_3d(self, view, position):
        cubes = self.window.cubes
        x, y = cubes.scenes[view].pixel_of(np.array(position, float)) / cubes.view.devicePixelRatioF()
        return QPointF(x, cubes.view.height() - y)

    def type_into(self, box, text):
        box.selectAll()
        self.bot.keyClicks(box, str(text))
        self.bot.keyClick(box, Qt.Key.Key_Tab)

    def choose(self, box, text):
        box.showPopup()
        view = box.view()
        row = box.model().index(box.findText(text, Qt.MatchFlag.MatchStartsWith), 0)
        assert row.isValid(), text
        view.setCurrentIndex(row)
        self.bot.keyClick(view, Qt.Key.Key_Return)

    def dialog(self):
        self.wait(lambda: any(dialog.isVisible() for dialog in self.window.findChildren(QDialog)))
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def confirm(self, dialog):
        button = dialog.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.wait(button.isEnabled)
        self.click(button)

    def item(self, name):
        return next(item for item in self.study.state.items if item.name.startswith(name))

    def row_point(self, name, column):
        tree = self.window.tree
        return tree.visualRect(tree.indexFromItem(tree.rows[self.item(name).id], column)).center()

    def role_text(self, name):
        return self.window.tree.rows[self.item(name).id].text(1)

    def pick_from_menu(self, text):
        menu = next(menu for menu in self.window.findChildren(QMenu) if menu.isVisible())
        self.click(menu, menu.actionGeometry(next(a for a in menu.actions() if a.iconText().startswith(text))).center())

    def button_menu(self, button, text):
        button.menu().popup(button.mapToGlobal(button.rect().bottomLeft()))
        self.pick_from_menu(text)

    def main_menu(self, title, text):
        bar = self.window.menuBar()
        self.click(bar, bar.actionGeometry(next(a for a in bar.actions() if a.iconText() == title)).center())
        self.pick_from_menu(text)

    def open_tab(self, title):
        for tabs in (self.window.tabs, self.window.side_tabs):
            for number in range(tabs.count()):
                if tabs.tabText(number) == title:
                    self.click(tabs.tabBar(), tabs.tabBar().tabRect(number).center())
                    self.bot.wait(30)
                    self.wait_until_idle()
                    return tabs.widget(number)
        raise LookupError(title)

    def item_menu(self, name, text):
        self.window.tree.customContextMenuRequested.emit(self.row_point(name, 0))
        self.pick_from_menu(text)

    def run(self, members):
        self.type_into(self.window.run_panel.members, members)
        self.click(self.window.run_panel.run_button)
        self.wait_until_idle()
        assert not self.window.banner.isVisible(), self.window.banner.text.text()
        return self.study.ensemble

    def export(self, path, cube=None):
        self.press_tool("export")
        dialog = self.dialog()
        if cube:
            self.choose(dialog.content, cube)
        self.type_into(dialog.file, path)
        self.confirm(dialog)
        self.wait_until_idle()
