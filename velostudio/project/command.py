"""A scenario as the command that gives the same members."""

import shlex
from pathlib import Path

import numpy as np

from velostudio.engine.progress import finish
from velostudio.formats.files import atomic_write
from velostudio.formats.volumes import write_volume
from velostudio.formats.wells import write_well
from velostudio.project.items import Item
from velostudio.project.scenarios import file_stem
from velostudio.project.state import ELASTIC_ROLES, Scenario, State
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well


def as_command(state: State, scenario: Scenario, folder: Path) -> str:
    """Inputs that have no file are written into `folder`."""
    files = _Files(folder)
    if scenario.stacks:
        inversion, words = state.inversion(scenario), ["velostudio", "invert"]
        for key, stack in zip(scenario.stacks, inversion.stacks, strict=True):
            words += ["--stack", repr(stack.angle), files.of_volume(state.item(key), stack.volume, "stack")]
            words += [] if stack.wavelet is None else ["--wavelet", files.of_wavelet(state.item(key), stack.wavelet)]
        for role, volume in zip(ELASTIC_ROLES, inversion.initial, strict=False):
            words += [f"--{role.replace('_', '-')}", files.of_volume(state.item(scenario.roles[role]), volume, role)]
        wells = [(item, item.data) for item in map(state.item, scenario.wells) if isinstance(item.data, Well)]
    else:
        request = state.request(scenario)
        words = ["velostudio", "build", f"--prior-depth={request.prior_depth!r}"]
        for role, volume in request.volumes().items():
            words += [f"--{role}", files.of_volume(state.item(scenario.roles[role]), volume, role)]
        wells = list(zip(map(state.item, scenario.wells), request.wells, strict=True))
    for item, well in wells:
        words += ["--well", files.of_well(item, well)]
    for path, texts in files.settings.items():
        words += [word for name, text in texts.items() for word in ("--for", str(path), f"{name}={text}")]
    settings = {"model": scenario.model, **scenario.options, "members": scenario.members, "seed": scenario.seed}
    words += [f"--{name.replace('_', '-')}={value}" for name, value in settings.items() if value is not None]
    return shlex.join([*words, *["--skip-wells-outside"] * bool(wells), "-o", f"./{file_stem(scenario.name)}.h5"])


class _Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings: dict[Path, dict[str, str]] = {}

    def _own(self, item: Item, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{file_stem(item.name)}-{item.id[:4]}{suffix}"

    def of_volume(self, item: Item, volume: Volume, role: str) -> str:
        texts = item.source.options.texts() if item.source else {}
        # One file can take only one set of options, so a second array from it needs a file of its own.
        if item.source and volume is item.data and self.settings.setdefault(item.source.path, texts) == texts:
            return str(item.source.path)
        finish(write_volume(volume, path := self._own(item, f"-{role}.h5")))
        return str(path)

    def of_well(self, item: Item, well: Well) -> str:
        if item.source:
            self.settings[path := item.source.path] = item.source.options.texts()
        else:
            write_well(well, path := self._own(item, ".las"))
            self.settings[path] = {"error": repr(well.error)} if well.error else {}
        return str(path)

    def of_wavelet(self, item: Item, wavelet: np.ndarray) -> str:
        with atomic_write(path := self._own(item, "-wavelet.npy")) as partial:
            np.save(partial, wavelet)
        return str(path)
