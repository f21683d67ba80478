"""How a benchmark reports, and how it times a whole process."""

import os
import subprocess
import sys
import time

# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
_PEAK = (
    "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "_, status, use = os.wait4(p.pid, 0); print(use.ru_maxrss); sys.exit(status > 0)"
)


def row(what: str, through: str, ours: str, beside: str = "") -> None:
    print(f"| {what} | {through} | {ours} | {beside} |", flush=True)


def command(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and the peak resident GB of one `velostudio` command."""
    words = [sys.executable, "-S", "-c", _PEAK, sys.executable, "-m", "velostudio", *map(str, arguments)]
    began = time.perf_counter()
    peak = subprocess.run(words, check=True, stdout=subprocess.PIPE, env=os.environ | environment).stdout
    return time.perf_counter() - began, int(peak) * 1024 / 1e9


def timed(act) -> float:
    began = time.perf_counter()
    act()
    return time.perf_counter() - began
