"""A result as one self-contained HTML page."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from velostudio.survey.ensemble import Ensemble

Table = list[list[object]]
"""The first row is the header."""

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1e2228; max-width: 1100px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } img { width: 100% }
th, td { text-align: left; padding: .25em 1.2em .25em 0; border-bottom: 1px solid #cfd3d9 }
"""
_PICTURES = {"mean": "Mean", "std": "Standard deviation", "error": "Absolute error"}


def report_html(title: str, ensemble: Ensemble, tables: Mapping[str, Table], notes: Sequence[str]) -> str:
    parts = [
        f"<h1>{escape(title)}</h1>",
        f"<p>Interval velocity in depth, from an ensemble of {len(ensemble)} members. "
        "P10 is the slow side of a velocity, and the shallow side of a depth.</p>",
        *(f"<p>{escape(note)}</p>" for note in notes),
    ]
    for name, heading in _PICTURES.items():
        if name in ensemble.cube_names:
            parts.append(
                f'<h2>{heading}</h2><img alt="{heading}" src="data:image/png;base64,{_picture(ensemble, name)}">'
            )
    for heading, rows in tables.items():
        if len(rows) > 1:
            cells = (
                f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in row)}</tr>"
                for row, tag in zip(rows, ["th"] + ["td"] * len(rows), strict=False)
            )
            parts.append(f"<h2>{heading}</h2><table>{''.join(cells)}</table>")
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en"><head>{head}</head><body>\n' + "\n".join(parts) + "\n</body></html>\n"


def _text(cell: object) -> str:
    return "" if cell is None else f"{round(cell, 2):.10g}" if isinstance(cell, float) else escape(str(cell))


def _picture(ensemble: Ensemble, name: str) -> str:
    """The three middle slices, as base64 PNG."""
    from cmcrameri import cm
    from matplotlib.figure import Figure

    grid, volume = ensemble.grid, ensemble.cube(name)
    axes = [("Depth (m)", grid.z), ("Inline", grid.inlines), ("Crossline", grid.crosslines)]
    cuts = [axis for axis in (1, 2, 0) if all(grid.shape[other] > 1 for other in range(3) if other != axis)] or [1]
    # Deviation and error share a range, so that they can be compared.
    low, high = np.quantile(ensemble.cube("mean" if name == "mean" else "std").sample(), [0.005, 0.995])
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for plot, axis in zip(figure.subplots(1, len(cuts), squeeze=False)[0], cuts, strict=True):
        (down, rows), (across, columns) = (axes[other] for other in range(3) if other != axis)
        middle = grid.shape[axis] // 2
        values = volume.read(tuple(middle if each == axis else slice(None) for each in range(3)))
        colours = cm.cmaps["batlow" if name == "mean" else "lajolla_r"]
        image = plot.pcolormesh(columns, rows, values, cmap=colours, vmin=low, vmax=high)
        plot.set(xlabel=across, ylabel=down, title=f"{axes[axis][0]} {axes[axis][1][middle]:g}")
        plot.yaxis.set_inverted(axis != 0)
    figure.colorbar(image, label="m/s")
    figure.savefig(png := io.BytesIO(), format="png", dpi=110)
    return base64.b64encode(png.getvalue()).decode()
