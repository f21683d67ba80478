"""Sample 50 members of 128 cubed on one and on two single-thread Dask workers, on this machine's loopback."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from distributed import LocalCluster
from rows import row
from survey import read_request, write_survey

import velostudio as vs


def sample(request: vs.BuildRequest, workers: int) -> tuple[float, np.ndarray]:
    with LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        cluster.get_client().run(exec, "import velostudio.engine.building.job")
        steps = vs.build_steps(request, vs.Resources(scheduler=cluster.scheduler_address))
        next(event for event in steps if event.stage == "Sampling")
        began = time.perf_counter()
        for event in steps:
            ensemble = event.ensemble
        return time.perf_counter() - began, ensemble.members


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_survey(Path(scratch), (128, 128, 128))
        request = read_request(Path(scratch), members=50)
        (one, _), (two, members) = sample(request, 1), sample(request, 2)
        row("Sampling on two workers", "Python", f"{two:.1f} s", f"On one: {one:.1f} s, {one / two:.2f} times as long")
        difference = np.abs(members[:4] - vs.build(replace(request, members=4)).members)
        row(
            "Their members less one process's",
            "Python",
            f"{difference.mean():.2f} m/s on average, {difference.max():.1f} at most",
        )
