"""The experiments' report: Markdown, with its figures beside it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def _plain(cell: object) -> str:
    """File names stay text."""
    return re.sub(r"([|<*_\[`\\])", r"\\\1", str(cell))


class Document:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parts: list[str] = []

    def say(self, *paragraphs: str) -> None:
        self.parts += paragraphs

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [
            [_plain(cell) for cell in header],
            ["---"] * len(header),
            *([_plain(cell) for cell in row] for row in rows),
        ]
        self.say("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def sections(self, name: str, columns: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        """The middle inline of each cube, by column and row. A row shares one colour range, in m/s."""
        rows = list(next(iter(columns.values())))
        figure = Figure((1.2 + 1.9 * len(columns), 1.7 * len(rows)), layout="constrained")
        for panels, row in zip(figure.subplots(len(rows), len(columns), squeeze=False), rows, strict=True):
            cubes = [column[row] for column in columns.values()]
            low, high = np.quantile(cubes, [0.002, 0.998])
            for panel, cube, title in zip(panels, cubes, columns, strict=True):
                picture = panel.imshow(cube[:, cube.shape[1] // 2], aspect="auto", vmin=low, vmax=high)
                panel.set(xticks=[], yticks=[])
                panel.set_title(title if row == rows[0] else "", size=10, parse_math=False)
            panels[0].set_ylabel(row)
            figure.colorbar(picture, ax=panels, label="m/s", aspect=10)
        self.figure(name, figure)

    def figure(self, name: str, figure: Figure) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=72)
        self.say(f"![{name.replace('-', ' ').capitalize()}]({name}.png)")

    def write(self) -> None:
        (self.folder / "README.md").write_text("\n\n".join(self.parts) + "\n", encoding="utf-8")
