"""Columns of text as people save them: any separator, decimal commas, titles, comments and blank rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Floats

_NUMBER = re.compile(r"[-+]?(\d+([.,' ]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_BLANK = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_OPENING_LINES = 2000
_HEADING = re.compile(r"(.*?)\s*(?:[\[(](.*)[\])])?")


@dataclass(frozen=True)
class Column:
    name: str
    """Lower-case letters and digits; empty where the table has no header."""
    unit: str
    texts: list[str]
    """For a long column of numbers, perhaps only the first."""
    values: Floats | None
    """None for a column of words. Blanks are NaN."""


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    preamble: str
    """Whatever stands above the first row."""

    @property
    def numbers(self) -> list[Floats]:
        return [column.values for column in self.columns if column.values is not None]

    @property
    def words(self) -> list[Column]:
        return [column for column in self.columns if column.values is None]

    @property
    def has_header(self) -> bool:
        return any(column.name for column in self.columns)

    def find(self, *names: str) -> Column | None:
        """The column with the first of `names` that is there."""
        return next((column for name in names for column in self.columns if column.name == name), None)

    def measure(self, *names: str) -> tuple[Floats, str] | None:
        """The values and unit of a column that must be numbers."""
        column = self.find(*names)
        if column is None:
            return None
        if column.values is None:
            word = next(text for text in column.texts if not _is_number(text) and text.lower() not in _BLANK)
            raise InputError(f"column {column.name!r} holds {word!r}, which is not a number")
        return column.values, column.unit


def parse_table(text: str) -> Table:
    lines = text.replace("\u2212", "-").replace("\xa0", " ").splitlines()
    if len(lines) > 2 * _OPENING_LINES:
        with suppress(ValueError):
            return _regular_table(lines[:_OPENING_LINES], lines[_OPENING_LINES:])
    return _table(lines)


def _regular_table(opening: list[str], rest: list[str]) -> Table:
    """A survey's horizon has a million rows. NumPy reads them if they differ from one another only in plain numbers."""
    table, separator = _table(opening), _separator(opening[-40:])
    cells = opening[-1].split(separator)
    kinds = [(str(n), float if _is_number(cell.strip()) else f"U{len(cell) + 1}") for n, cell in enumerate(cells)]
    rows = np.loadtxt([opening[-1], *rest], kinds, comments=None, delimiter=separator)
    numbers = [rows[name] for name, kind in kinds if kind is float]
    words_vary = any((rows[name] != rows[name][0]).any() for name, kind in kinds if kind is not float)
    if words_vary or [column[0] for column in numbers] != [column[-1] for column in table.numbers]:
        raise ValueError
    columns = [
        replace(column, texts=column.texts + column.texts[-1:] * (len(rows) - 1))
        if column.values is None
        else replace(column, values=np.r_[column.values, numbers.pop(0)[1:]])
        for column in table.columns
    ]
    return replace(table, columns=columns)


def _table(text: list[str]) -> Table:
    lines = [(n, line) for n, line in enumerate(text, 1) if re.search(r"\w", line)]
    body = [(n, line) for n, line in lines if not line.lstrip(' \t"').startswith(("#", "!", "//"))]
    separator = _separator([line for _, line in body[-40:]])
    rows = [(n, _split(line, separator)) for n, line in body]
    counts = [sum(map(_is_number, cells)) for _, cells in rows]
    if not any(counts):
        raise InputError("it holds no rows of numbers")
    if separator is None:
        rows = [(n, _join_words(cells) if count else cells) for (n, cells), count in zip(rows, counts, strict=True)]
    shapes = Counter(len(cells) for (_, cells), count in zip(rows, counts, strict=True) if count)
    width = max(reversed(shapes), key=shapes.__getitem__)
    first = next(i for i, (_, cells) in enumerate(rows) if counts[i] and len(cells) == width)
    data = [cells for (_, cells), count in zip(rows[first:], counts[first:], strict=True) if count]
    for (number, cells), count in zip(rows[first:], counts[first:], strict=True):
        if count and len(cells) != width:
            raise InputError(f"line {number} has {len(cells)} columns where the others have {width}")
    above = [line for n, line in lines if n < rows[first][0]]
    decimal = _decimal_mark(cell for cells in data for cell in cells)
    columns = [
        Column(name, unit, list(texts), _values(texts, decimal))
        for (name, unit), texts in zip(_headings(above, separator, width), zip(*data, strict=True), strict=True)
    ]
    return Table(columns, "\n".join(above))


def _is_number(text: str) -> bool:
    return len(text) < 40 and _NUMBER.fullmatch(text) is not None


def _separator(lines: list[str]) -> str | None:
    """None stands for any run of spaces and tabs."""

    def usual(test: Iterable[bool]) -> bool:
        return 2 * sum(test) > len(lines)

    for separator in ";|":
        if usual(separator in line for line in lines):
            return separator
    if usual("\t" in line for line in lines):
        return None if any(re.search(r"\d +-?\d+\b(?<! \d{3})|\d  +-?\d", line) for line in lines) else "\t"
    only_decimal = [
        len(line.split()) > 1
        and all(_is_number(w) and w[-1] != "," and w.count(",") == 1 for w in line.split() if "," in w)
        for line in lines
    ]
    return (
        "," if usual("," in line and not decimal for line, decimal in zip(lines, only_decimal, strict=True)) else None
    )


def _split(line: str, separator: str | None) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(
            csv.reader(
                [line if separator else " ".join(line.split())], delimiter=separator or " ", skipinitialspace=True
            )
        )
    except csv.Error as error:
        raise InputError(f"it is not a table ({error})") from error
    return [cell.strip() for cell in cells]


def _join_words(cells: list[str]) -> list[str]:
    """Where spaces part the columns, a name may still hold some."""
    joined: list[str] = []
    for cell in cells:
        if joined and not any(_is_number(text) or text.lower() in _BLANK for text in (cell, joined[-1])):
            joined[-1] += " " + cell
        else:
            joined.append(cell)
    return joined


def _decimal_mark(cells: Iterable[str]) -> str:
    marked = {cell for cell in cells if ("," in cell or "." in cell) and _is_number(cell)}
    with_comma = [cell for cell in marked if "," in cell]
    for cell in with_comma:
        if "." in cell:
            return "," if cell.rfind(",") > cell.rfind(".") else "."
        if not re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", cell):
            return ","
    if with_comma and len(with_comma) == len(marked):
        raise InputError(
            f"the comma in {min(with_comma)} could mark decimals or thousands; save the file with decimal points"
        )
    return "."


def _values(texts: Iterable[str], decimal: str) -> Floats | None:
    values = []
    for text in texts:
        if text.lower() in _BLANK:
            values.append(np.nan)
        elif not _is_number(text):
            return None
        else:
            if decimal == "," and ("," in text or re.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+", text)):
                text = text.replace(".", "").replace(",", ".")
            try:
                values.append(float(text.translate(_GROUPING)))
            except ValueError:
                return None
    return np.array(values)


_GROUPING = str.maketrans("", "", ",' ")


def _headings(above: list[str], separator: str | None, width: int) -> list[tuple[str, str]]:
    """Names and units, from the nearest line of names, a line of units under it, or a numbered list."""
    listed = [match[2] for line in above if (match := re.fullmatch(r"#\s*(\d+):\s*(.+)", line.strip()))]
    rows = [_split(re.sub(r" +(?=[\[(])", "", line.lstrip("#! ")), separator) for line in above[-4:]]
    candidates = [cells for cells in rows if len(cells) == width and all(cells[:2]) and not any(map(_is_number, cells))]
    names = listed if len(listed) == width else candidates[-1] if candidates else [""] * width
    units = [""] * width
    if names and rows and rows[-1] and rows[-1][0].lower().strip("[]()").split()[:1] in (["m"], ["ft"], ["f"]):
        names = next((cells for cells in reversed(candidates) if cells is not rows[-1]), [""] * width)
        units = rows[-1] if len(rows[-1]) == width else [rows[-1][0], *units[1:]]
    headings = []
    for heading, unit in zip(names, units, strict=True):
        match = _HEADING.fullmatch(heading)
        name, unit = (match[1], match[2] or unit) if match else (heading, unit)
        if suffix := re.fullmatch(r"(.+)[ _](m|ft|s|ms|deg)", name.lower()):
            name, unit = suffix[1], unit or suffix[2]
        headings.append((re.sub(r"[^a-z0-9]", "", name.lower()), unit.lower().strip("[]() ")))
    return headings
