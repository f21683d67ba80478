"""Score the product on spoilt images, with the exam that is kept in ../shared beside the checkout.

    python benchmarks/generalisation.py [--members 10] [--case-seed 5] [FLAW...]

Each flaw is applied to one of the exam's four models in turn, and the conventional workflow gets the same image.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "shared" / "exam"))
import cases  # noqa: E402
import exam  # noqa: E402


def filtered(image, response):
    padded = 4 * len(image)
    spectrum = np.fft.rfft(image, padded, axis=0) * response(np.fft.rfftfreq(padded))[:, None, None]
    return np.fft.irfft(spectrum, axis=0)[: len(image)]


def under_salt(truth):
    salt = np.abs(truth - 4480) < 30
    return ndimage.gaussian_filter(((salt.cumsum(axis=0) > 8) & ~salt).astype(float), 3)


FLAWS = {
    "narrow": lambda image, truth, rng: filtered(image, lambda f: np.interp(f, [0.04, 0.08, 0.2, 0.28], [0, 1, 1, 0])),
    "rotated": lambda image, truth, rng: np.real(
        signal.hilbert(image, 4 * len(image), axis=0)[: len(image)] * np.exp(1.1j)
    ),
    "dim": lambda image, truth, rng: image * (1 - 0.75 * under_salt(truth)),
    "reversed": lambda image, truth, rng: -image,
    "footprint": lambda image, truth, rng: image * (1 + 0.3 * np.cos(np.arange(image.shape[2]) * np.pi / 2)),
    "white": lambda image, truth, rng: image + 0.4 * image.std() * rng.normal(size=image.shape),
    "agc": lambda image, truth, rng: image / np.sqrt(ndimage.uniform_filter1d(image**2, 41, axis=0)),
    "dead": lambda image, truth, rng: image * (rng.random(image.shape[1:]) > 0.1),
    "broad": lambda image, truth, rng: filtered(image, lambda f: np.minimum(0.15 / (f + 1e-9), 4) ** 0.7),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("flaws", nargs="*", default=list(FLAWS))
    parser.add_argument("--members", type=int, default=10)
    parser.add_argument("--case-seed", type=int, default=5)
    args = parser.parse_args()
    spoilt = {}
    for flaw in args.flaws:
        model = exam.DEFAULT_MODELS[list(FLAWS).index(flaw) % 4]
        case = cases.benchmark_case(model, args.case_seed)
        image = FLAWS[flaw](case.images["field"].astype(float), case.truth, np.random.default_rng(0))
        spoilt[f"{flaw} {model[:7]}"] = replace(case, images={"field": image.astype(np.float32)})
    exam.table(spoilt, ["field", "mature"], args.members, [])
