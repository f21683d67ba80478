"""Run every benchmark, or those named, and write their rows into docs/speed.md. It needs a display, or xvfb-run."""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "speed.md"
HEADER = "| What | Through | Result | Beside |\n| --- | --- | --- | --- |\n"

if __name__ == "__main__":
    known = re.findall(r"(?m)^## `(.+)`$", PAGE.read_text())
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no benchmark {min(unknown)!r}; choose from {known}")
    for name in sys.argv[1:] or known:
        script, *arguments = name.split()
        run = subprocess.run(
            [sys.executable, HERE / f"{script}.py", *arguments], check=True, stdout=subprocess.PIPE, text=True
        )
        print(run.stdout, end="", flush=True)
        before, heading, after = PAGE.read_text().partition(f"## `{name}`\n")
        table = re.search(r"(?m)(^\|.*\n)+", after)
        PAGE.write_text(before + heading + after[: table.start()] + HEADER + run.stdout + after[table.end() :])
