"""The members of a study's runs, kept with the project until their result is saved, so that a crash loses none."""

import math
import zlib
from contextlib import suppress
from pathlib import Path

from velostudio.project.state import Scenario, State
from velostudio.survey.elastic import ElasticEnsemble
from velostudio.survey.ensemble import Ensemble, member_type


def members_folder(data_folder: Path, scenario: Scenario) -> Path:
    return data_folder / f"{zlib.crc32(scenario.name.encode()):08x}.members"


def clear_saved_members(data_folder: Path, state: State) -> None:
    """Call it once `state` is on disk. Only a scenario's latest run can still be wanted."""
    results = {members_folder(data_folder, scenario): state.result(scenario) for scenario in state.scenarios}
    for folder in data_folder.glob("*.members"):
        with suppress(OSError):
            files = sorted(folder.glob("members-*.bin"), key=lambda file: file.stat().st_mtime_ns)
            for file in files:
                if folder not in results or file != files[-1] or _holds_all_of(results[folder], file):
                    file.unlink()
            folder.rmdir()


def _holds_all_of(result: Ensemble | None, file: Path) -> bool:
    if result is None or file.stem != f"members-{result.request.get('fingerprint')}":
        return False
    properties, shape = 3 if isinstance(result, ElasticEnsemble) else 1, result.grid.shape
    return file.stat().st_size <= len(result) * properties * math.prod(shape) * member_type(shape).itemsize
