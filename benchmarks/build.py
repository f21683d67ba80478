"""Time `velostudio build` as a whole process, beside the arithmetic of the papers' network on this machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from survey import write_survey

COMMAND = "from velostudio.__main__ import main; main()"
IN_FLOAT32 = "import torch, velostudio.engine.building.job as job; job.network_precision = lambda _: torch.float32; "
RUNS = [
    ((128, 128, 128), 50, ""),
    ((128, 128, 128), 50, IN_FLOAT32),
    ((64, 48, 48), 50, ""),
    ((1000, 1, 800), 50, ""),
    ((256, 256, 256), 4, ""),
]
PAPERS_GFLOP = 251.6 * 10 * 14 * 50
"""A call, steps, windows and members for 128 cubed."""


def convolution_gflops() -> float:
    x, weight = torch.randn(4, 128, 64, 64).to(memory_format=torch.channels_last), torch.randn(128, 128, 3, 3)
    times = []
    for _ in range(20):
        began = time.perf_counter()
        torch.nn.functional.conv2d(x, weight, padding=1)
        times.append(time.perf_counter() - began)
    return 2 * weight.numel() * 4 * 64 * 64 / 1e9 / min(times)


# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
PEAK = (
    "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:]); "
    "_, status, use = os.wait4(p.pid, 0); print(use.ru_maxrss); sys.exit(status > 0)"
)

if __name__ == "__main__":
    print(
        f"{os.cpu_count()} cores. The papers' network, in float32: {PAPERS_GFLOP / convolution_gflops():.0f} s or more"
    )
    for shape, members, prefix in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            options = [*write_survey(Path(folder), shape), "--members", str(members), "-o", f"{folder}/result.h5"]
            command = [sys.executable, "-c", PEAK, sys.executable, "-c", prefix + COMMAND, "build", *options]
            began = time.perf_counter()
            peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
            precision = "float32" if prefix else "default precision"
            print(
                f"{members} members of {shape}, {precision}: {time.perf_counter() - began:.1f} s, {peak / 1e6:.2f} GB",
                flush=True,
            )
