"""Time each method of `velostudio invert` on procedural stacks, beside pylops' least squares."""

import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pylops.avo.prestack import PrestackInversion
from rows import command, row, timed
from scipy.ndimage import gaussian_filter

import velostudio as vs
from velostudio.engine.training.elastic_examples import demo_stacks

ANGLES, PHASE = [8.0, 19.0, 30.0], (np.pi * np.arange(-24, 25) / 9) ** 2
WAVELET = (1 - 2 * PHASE) * np.exp(-PHASE)


def write_line(folder: Path, shape: tuple[int, int, int]) -> tuple[list[object], np.ndarray, np.ndarray]:
    truth, stacks = demo_stacks(np.random.default_rng(777), shape, ANGLES)
    initial = np.exp(gaussian_filter(np.log(truth), (0, 8, 12, 12)))
    np.save(folder / "wavelet.npy", WAVELET)
    options = ["invert", "--dt", 0.004, "--wavelet", folder / "wavelet.npy", "-o", folder / "r.h5"]
    for angle, stack, name, model in zip(ANGLES, stacks, ("vp", "vs", "rho"), initial, strict=True):
        np.save(folder / f"{angle:g}.npy", stack)
        np.save(folder / f"{name}.npy", model)
        options += ["--stack", angle, folder / f"{angle:g}.npy", f"--initial-{name}", folder / f"{name}.npy"]
    return options, stacks, initial


def request_for(stacks: np.ndarray, initial: np.ndarray) -> vs.InvertRequest:
    grid = vs.Grid.regular(stacks.shape[1:], (0.004, 25, 25), "time")
    return vs.InvertRequest(
        [vs.Stack(a, vs.Volume("", grid, x), WAVELET) for a, x in zip(ANGLES, stacks, strict=True)],
        [vs.Volume("", grid, x) for x in initial],
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "A new implementation of convmtx")
    with tempfile.TemporaryDirectory() as scratch:
        options, stacks, initial = write_line(Path(scratch), (128, 1, 256))
        seconds, peak = command(*options)
        row(
            "50 members of 128 × 256",
            "Command",
            f"{seconds:.1f} s, {peak:.1f} GB",
            "The paper: about 12 s a member on a GPU",
        )
        request = request_for(stacks, initial)
        data, start = (x[:, :, 0].transpose(1, 0, 2).astype(float) for x in (stacks, np.log(initial)))
        pylops = timed(partial(PrestackInversion, data, np.array(ANGLES), WAVELET, m0=start, damp=0.1, iter_lim=500))
        vs.invert(replace(request, members=1))
        for method, members in (("diffusion", 50), ("bayes", 50), ("dps", 4), ("tv", 1), ("lsqr", 1)):
            how = vs.Inversion(method, damping=0.1 if method == "lsqr" else None)
            request = replace(request, members=members, inversion=how)
            beside = f"pylops: {pylops:.2f} s" * (method == "lsqr")
            row(f"`{method}`, {members} of 128 × 256", "Python", f"{timed(partial(vs.invert, request)):.2f} s", beside)
        seconds, peak = command(*write_line(Path(scratch), (128, 64, 64))[0], "--members", 10)
        row("10 members of 128 × 64 × 64", "Command", f"{seconds:.0f} s, {peak:.1f} GB")
