"""The experiments themselves, each beside what Cheng et al. report."""

import itertools
import shutil
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from skimage.transform import resize

from velostudio.engine.analysis.scores import score
from velostudio.engine.progress import Progress, relay
from velostudio.engine.training.paper_cases import paper_case
from velostudio.engine.training.settings import TrainingModel, TrainingSettings
from velostudio.formats.files import new_folder
from velostudio.project.api import build_steps, from_array
from velostudio.project.experiments.document import Document
from velostudio.project.experiments.timed import Trained, train_for
from velostudio.project.training import source_of
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.request import BuildRequest
from velostudio.survey.resampling import fill_dead_traces
from velostudio.survey.settings import Sampling
from velostudio.survey.volume import Volume
from velostudio.survey.well import Well

_ROWS, _STRIP, _STRIPS, _DZ = 128, 64, 4, 20.0
_NETWORKS = {
    "3d": TrainingSettings("3d", batch=8, rate=1e-3, width=32, widest=2, size=32),
    "2d": TrainingSettings("2d", batch=8, rate=1e-3, width=16, widest=2, size=64),
    "3d-conv": TrainingSettings("3d-conv", batch=2, rate=1e-3, width=16, widest=2, size=32),
}
_KNOWN_ROWS = {"3d": 16, "2d": 32}
"""One window."""
_CONDITIONINGS = {"None": (False, False), "Well": (True, False), "Image": (False, True), "Both": (True, True)}
_TABLE_1 = {
    "overthrust": ("130 (0.757)", "128 (0.761)", "7 (0.999)", "7 (0.999)"),
    "arid": ("227 (0.637)", "248 (0.621)", "12 (0.993)", "11 (0.994)"),
    "salt": ("248 (0.687)", "253 (0.688)", "11 (0.995)", "11 (0.996)"),
    "marmousi": ("465 (0.450)", "426 (0.446)", "49 (0.994)", "48 (0.994)"),
}
"""The 3D paper's MAE (SSIM), by a word that a file's name may hold."""


@dataclass(frozen=True)
class _Run:
    ensemble: Ensemble
    truth: Volume
    seconds: float

    @property
    def error(self) -> np.ndarray:
        return np.abs(self.ensemble.mean[:] - self.truth.read())

    @property
    def figures(self) -> str:
        return f"{self.error.mean():.0f} ({score(self.ensemble, self.truth).ssim or 0:.3f})"

    @property
    def cubes(self) -> dict[str, np.ndarray]:
        ensemble = self.ensemble
        shown = {"Truth": self.truth.read(), "A member": ensemble.members[0], "Mean": ensemble.mean[:]}
        return shown | {"Deviation": ensemble.std[:], "Error": self.error}


def experiment_steps(
    seen: Sequence[Volume], unseen: Sequence[Volume], output: Path, minutes: float, members: int
) -> Generator[Progress, None, Path]:
    """Networks learn from the left three quarters of each `seen` model, and are tested on the rest and on `unseen`."""
    with new_folder(output) as folder, tempfile.TemporaryDirectory() as work:
        studies = _Studies(seen, unseen, members, Document(folder))
        sources = [source_of(TrainingModel(from_array(x, (_DZ, 25, 25))), n) for n, x in enumerate(studies.strips)]
        for kind, settings in _NETWORKS.items():
            studies.trained[kind] = yield from train_for(60 * minutes, settings, sources, Path(work))
            shutil.copy(studies.trained[kind].weights, folder)
        studies.introduce(minutes)
        for study in (
            studies.conditionings,
            studies.prior_depth,
            studies.training_set,
            studies.blending,
            studies.convolution,
        ):
            yield from study()
        studies.document.write()
    return output


def _section(volume: Volume) -> np.ndarray:
    _, ny, nx = volume.grid.shape
    line = volume.cropped(
        np.s_[:], *((np.s_[ny // 2 : ny // 2 + 1], np.s_[:]) if nx >= ny else (np.s_[:], np.s_[nx // 2 : nx // 2 + 1]))
    )
    return resize(
        fill_dead_traces(line.velocities()).reshape(line.grid.rows, 1, -1), (_ROWS, 1, _STRIP * _STRIPS), order=1
    )


class _Studies:
    def __init__(self, seen: Sequence[Volume], unseen: Sequence[Volume], members: int, document: Document) -> None:
        self.members, self.document, self.seen = members, document, [volume.name for volume in seen]
        self.sections = {volume.name: _section(volume) for volume in (*seen, *unseen)}
        self.strips = [strip for name in self.seen for strip in np.split(self.sections[name], _STRIPS, axis=2)[:-1]]
        self.trained: dict[str, Trained] = {}
        self.runs: dict[tuple[str, str, str], _Run] = {}

    def run(
        self, kind: str, name: str, conditioning: str, known: int = 0, **changes: object
    ) -> Generator[Progress, None, _Run]:
        trained = self.trained[kind]
        truth, image = (
            from_array(x, (_DZ, 25, 25))
            for x in paper_case(self.sections[name][..., -(trained.settings.size or 0) :], kind, 1)
        )
        grid, (with_well, with_image) = truth.grid, _CONDITIONINGS[conditioning]
        trace = grid.shape[1] // 2, 2 * grid.shape[2] // 5
        wells = [Well.through(truth, grid.x[trace], grid.y[trace], "W")] * with_well
        depth = _DZ * ((known or _KNOWN_ROWS[kind[:2]]) - 1)
        request = BuildRequest(
            truth, depth, image if with_image else None, None, wells, None, self.members, model=trained.weights
        )
        began = time.perf_counter()
        steps = build_steps(replace(request, **changes))  # type: ignore[arg-type]
        ensemble = yield from relay(steps, lambda event: Progress("Sampling", event.share, f"{kind}, {name}"))
        return _Run(ensemble, truth, time.perf_counter() - began)

    def introduce(self, minutes: float) -> None:
        sizes = "; ".join(
            f"`{kind}` has {each.parameters / 1e6:.1f} M parameters and took {each.settings.steps} steps of "
            f"{each.settings.batch}"
            for kind, each in self.trained.items()
        )
        self.document.say(
            "# The papers' experiments",
            f"Written by `velostudio experiments`. Each network was trained for {minutes:g} minutes: {sizes}. "
            "The 3D paper's has 526 M and took 200,000 steps of 24, in 36 hours on an A100. Expect the papers' "
            "trends at best, and not their accuracy.",
            f"Models are resized to {_ROWS} rows. Networks learn from the left three quarters of the seen ones, "
            "and are tested at the right end: on 32 × 32 undulated traces in 3D and 64 traces in 2D, with "
            f"{self.members} members and 10 DDIM steps. Figures are the mean's absolute error in m/s over the "
            "whole cube, with SSIM in brackets.",
        )

    def conditionings(self) -> Iterator[Progress]:
        for kind in _KNOWN_ROWS:
            rows = []
            for name in self.sections:
                for conditioning in _CONDITIONINGS:
                    self.runs[kind, name, conditioning] = yield from self.run(kind, name, conditioning)
                rows.append(
                    [
                        name + " (unseen)" * (name not in self.seen),
                        *(self.runs[kind, name, c].figures for c in _CONDITIONINGS),
                    ]
                )
                rows += [
                    ["The paper's", *figures]
                    for word, figures in _TABLE_1.items()
                    if word in name.lower() and kind == "3d"
                ]
            self.document.say(
                f"## Four conditionings in {kind.upper()}", *["The 2D paper gives pictures only."] * (kind == "2d")
            )
            self.document.table(["Model", *_CONDITIONINGS], rows)
            self.document.sections(
                f"conditionings-{kind}", {c: self.runs[kind, self.seen[0], c].cubes for c in _CONDITIONINGS}
            )
        self._deviation_against_error()

    def _deviation_against_error(self) -> None:
        figure, rows = Figure((8, 3.2), layout="constrained"), []
        for (kind, known), axes in zip(_KNOWN_ROWS.items(), figure.subplots(1, 2), strict=True):
            for conditioning in _CONDITIONINGS:
                runs = [self.runs[kind, name, conditioning] for name in self.sections]
                deviation, error = (
                    np.ravel([run.cubes[cube][known:] for run in runs]) for cube in ("Deviation", "Error")
                )
                groups = np.array_split(deviation.argsort(), 10)
                axes.plot(
                    *np.sqrt([[np.mean(x[g] ** 2) for g in groups] for x in (deviation, error)]),
                    ".-",
                    label=conditioning,
                )
                cover = np.mean([score(run.ensemble, run.truth).cover80 or 0 for run in runs])
                sizes = f"{deviation.mean():.0f}", f"{error.mean():.0f}"
                rows.append(
                    [kind.upper(), conditioning, *sizes, f"{spearmanr(deviation, error)[0]:.2f}", f"{cover:.2f}"]
                )
            axes.axline((0, 0), slope=1, color="grey", linestyle="--", label="True")
            axes.set(xlabel="Deviation (m/s)", ylabel="RMS error (m/s)", title=kind.upper())
            axes.legend()
        self.document.say(
            "## Deviation against error",
            "Below the prior. With an image, the 3D paper shows a deviation under 2 m/s where its error is 7 to 12.",
        )
        self.document.table(
            ["Network", "Conditioning", "Deviation", "Error", "Rank correlation", "Within P10 to P90"], rows
        )
        self.document.figure("deviation-against-error", figure)

    def prior_depth(self) -> Iterator[Progress]:
        runs: dict[str, dict[str, _Run]] = {kind: {} for kind in _KNOWN_ROWS}
        for kind, known in itertools.product(_KNOWN_ROWS, (16, 32, 64, 96)):
            runs[kind][f"{known} rows"] = yield from self.run(kind, self.seen[0], "None", known)
        self.document.say(
            "## Depth of the prior",
            "The first model, with no well or image. In the papers, error and deviation fall as the prior deepens.",
        )
        rows = [
            [kind.upper(), title, run.figures, f"{run.error[96:].mean():.0f}", f"{run.ensemble.std[96:].mean():.0f}"]
            for kind in runs
            for title, run in runs[kind].items()
        ]
        self.document.table(["Network", "Prior", "Whole cube", "Error below row 96", "Deviation below row 96"], rows)
        for kind, each in runs.items():
            self.document.sections(f"prior-depth-{kind}", {title: run.cubes for title, run in each.items()})

    def training_set(self) -> Iterator[Progress]:
        yield Progress("Summarising the training set", 0)
        cubes = np.array([[paper_case(strip, "3d", seed)[0] for seed in range(4)] for strip in self.strips])
        groups = dict(zip(self.seen, np.split(cubes, len(self.seen)), strict=True)) | {"All": cubes}
        summaries = {name: {"Mean": x.mean(axis=(0, 1)), "Deviation": x.std(axis=(0, 1))} for name, x in groups.items()}
        profiles = np.array([each["Mean"].mean(axis=(1, 2)) for each in summaries.values()])
        rows = []
        for (kind, known), name in itertools.product(_KNOWN_ROWS.items(), self.sections):
            distances = np.abs(self.runs[kind, name, "None"].ensemble.mean[:].mean(axis=(1, 2)) - profiles)[:, known:]
            rows.append([kind.upper(), name, *(f"{distance:.0f}" for distance in distances.mean(axis=1))])
        self.document.say(
            "## The training set",
            "The 3D paper finds that the shallow prior picks the part of the training set that the result resembles. "
            "The table has the distance in m/s from each result's mean profile, with no well or image, to each part's.",
        )
        self.document.table(["Network", "Result for", *summaries], rows)
        self.document.sections("training-set", summaries)

    def blending(self) -> Iterator[Progress]:
        rows = []
        for kind, length in _KNOWN_ROWS.items():
            blends = {
                "A quarter of the window, attenuated to 0.1 (the 3D code)": Sampling(attenuation=0.1),
                "An eighth, attenuated (the 3D paper's text)": Sampling(blend_width=length / 8, attenuation=0.1),
                "A quarter, not attenuated (the 2D code)": Sampling(attenuation=1),
                "A plain average": Sampling(blend_width=1000, attenuation=1),
            }
            for title, sampling in blends.items():
                run = yield from self.run(kind, self.seen[0], "Both", sampling=sampling)
                errors = (run.ensemble.members[:] - run.truth.read())[:, length - 1 :]
                steps = np.abs(np.diff(errors, axis=1)).mean(axis=(0, 2, 3))
                rows.append([kind.upper(), title, run.figures, f"{steps[:: length // 2].mean() / steps.mean():.2f}"])
        self.document.say(
            "## Blending",
            "The first model, with well and image. The seam is the members' step in error where a window begins, over "
            "that at any row. The 3D paper names this study and gives no figures.",
        )
        self.document.table(["Network", "Width of the Gaussian", "Whole cube", "Seam"], rows)

    def convolution(self) -> Iterator[Progress]:
        columns = []
        for kind in ("3d", "3d-conv"):
            trained, runs = self.trained[kind], []
            for conditioning in ("None", "Both"):
                runs.append((yield from self.run(kind, self.seen[0], conditioning, members=2)))
            batch = trained.settings.batch or 1
            columns.append(
                [
                    f"{trained.parameters / 1e6:.1f}",
                    f"{100 * trained.seconds_a_step / batch:.1f}",
                    f"{trained.memory / 1e9:.2f} with {batch}",
                    f"{runs[1].seconds / 2:.1f}",
                    *(run.figures for run in runs),
                ]
            )
        published = {
            "Parameters (M)": ("526", "1473"),
            "Training, s for 100 examples": ("27", "99"),
            "Training memory, GB with a batch": ("9.5 with 1", "55 with 1"),
            "Sampling, s a member": ("1.0", "30"),
            "No well or image": ("130 (0.757)", "1239 (0.410)"),
            "Both": ("7 (0.999)", "21 (0.996)"),
        }
        self.document.say(
            "## Depth as channels against 3D convolution",
            "At equal training time, on the first model with 2 members. As in the paper's accuracy test, the 3D "
            "network has half the width; the paper's costs are at equal width on an A100, and its errors are for "
            "Overthrust.",
        )
        rows = [
            [title, *ours, *theirs]
            for (title, theirs), ours in zip(published.items(), zip(*columns, strict=True), strict=True)
        ]
        self.document.table(["", "Channels", "3D", "The paper's channels", "The paper's 3D"], rows)
