import pytest
from driver import Driver
from PySide6.QtCore import QSettings


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Keeps settings and autosaves out of the real home folder."""
    monkeypatch.setattr("velostudio.project.autosave.user_data_path", lambda *_, **__: tmp_path / "home")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "home"))


@pytest.fixture
def user(qtbot, home):
    driver = Driver(qtbot)
    yield driver
    driver.window.close()


@pytest.fixture
def loaded(user, survey_files):
    user.drop(survey_files.truth, survey_files.image)
    user.wait_until_idle()
    return user
