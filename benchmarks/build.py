"""Time `velostudio build`, beside the arithmetic of the papers' network on this machine."""

import tempfile
from pathlib import Path

from rows import command, row, timed
from survey import read_request, write_survey

import velostudio as vs
from velostudio.engine.running.planning import operations_a_second

PAPERS_OPERATIONS = 251.6e9 * 10 * 14 * 50
"""A call, steps, windows and members for 128 cubed."""
CUBE = (128, 128, 128)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def build(shape: tuple[int, int, int], members: int, **environment: str) -> tuple[float, str]:
            (folder / "r.h5").unlink(missing_ok=True)
            options = write_survey(folder, shape)
            seconds, peak = command("build", *options, "--members", members, "-o", folder / "r.h5", **environment)
            return seconds, f"{seconds:.1f} s, {peak:.1f} GB"

        papers = f"The papers' network, at this machine's peak: {PAPERS_OPERATIONS / operations_a_second():.0f} s"
        row("50 members of 128³", "Command", build(CUBE, 50)[1], papers)
        row("The same in float32", "Command", build(CUBE, 50, VELOSTUDIO_FLOAT32="1")[1])
        small, text = build(CUBE, 4)
        row("4 members of 128³", "Command", text)
        request = read_request(folder, members=4)
        row("4 members of 128³", "Python", f"{timed(lambda: vs.build(request)):.1f} s")
        row("50 members of 64 × 48 × 48", "Command", build((64, 48, 48), 50)[1])
        large, text = build((512, 256, 256), 4)
        row(
            "4 members of 512 × 256 × 256, in tiles",
            "Command",
            text,
            f"{large / small:.1f} times 128³, for 16 times the cells",
        )
