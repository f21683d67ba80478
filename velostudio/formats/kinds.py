"""Tell what a file holds."""

from pathlib import Path
from typing import Literal

from velostudio.formats import horizons, logs, results, volumes
from velostudio.formats.files import naming, read_text
from velostudio.formats.options import ReadOptions
from velostudio.formats.tables import parse_table
from velostudio.formats.well_tables import EASTING, INCLINATION, MEASURED_DEPTH, TIMES
from velostudio.survey.errors import InputError

Kind = Literal["segy", "array", "raw", "result", "well", "horizon", "project"]
PROJECT_SUFFIX = ".velo"
VOLUME_KINDS = ("segy", "array", "raw")


def kind_of(path: Path, options: ReadOptions) -> Kind:
    suffix = path.suffix.lower()
    with naming(path):
        if suffix in volumes.SEGY:
            return "segy"
        if suffix in volumes.RAW or (options.shape and suffix not in volumes.READABLE):
            return "raw"
        if suffix in volumes.READABLE:
            return "result" if suffix in volumes.HDF5 and results.is_result(path) else "array"
        if suffix in (".las", PROJECT_SUFFIX):
            return "well" if suffix == ".las" else "project"
        return "horizon" if horizons.is_gridded(path) else _kind_of_table(path)


def _kind_of_table(path: Path) -> Kind:
    table = parse_table(read_text(path))
    count = len(table.numbers)
    if table.find(*logs.SONIC) and (table.find(*MEASURED_DEPTH) or (table.find(*TIMES) and table.find(*logs.DENSITY))):
        return "well"
    if table.find(*INCLINATION) or (count == 4 and not table.has_header):
        what, option = "a deviation survey", "deviation"
    elif table.words and (count == 1 or table.find("md", "picks")):
        what, option = "a list of well tops", "tops"
    elif (count == 2 and not table.words and not table.find(*EASTING)) or (
        table.find(*TIMES) and table.find("md", "tvd", "tvdss")
    ):
        what, option = "a checkshot table", "checkshot"
    else:
        return "horizon"
    raise InputError(
        f"it is {what}, which belongs to a well: open the well's log and give this file as its {option} (--{option})"
    )
