"""The optional settings of a build and of an inversion. It imports nothing heavy, since `--help` needs it."""

from dataclasses import dataclass

from velostudio.survey.errors import InputError
from velostudio.survey.options import check_options, chosen, option

METHODS = ("diffusion", "bayes", "lsqr", "tv", "dps", "prior")
METHODS_OF_OPTION = {
    "damping": ("lsqr", "tv"),
    "tv_weight": ("tv",),
    "guidance": ("dps",),
    "eta": ("dps",),
    "warm_start": ("dps",),
    "steps": ("dps",),
}


@dataclass(frozen=True)
class Sampling:
    """The papers' options. None leaves one as the network's own paper has it."""

    sampler: str | None = option("Sampler, for a published network", str, choices=("ddim", "ddpm"))
    steps: int | None = option("Steps a window, for a published network", int, 1, 1000)
    blend_width: float | None = option("Width of the depth blend (rows)", float, 0.5, 1000)
    attenuation: float | None = option("Weight of the deepest window", float, 0.001, 1)
    tile: int | None = option("Tile width (traces), for a published network", int, 16, 16_384)
    well_guidance: float | None = option("Well guidance, for a published network", float, 0, 1000)

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class Inversion:
    """None leaves a setting to be estimated, or at its default."""

    method: str | None = option("Method", str, choices=METHODS)
    reflection: str | None = option("Reflection coefficients", str, choices=("aki-richards", "zoeppritz"))
    vs_vp: float | None = option("A constant Vs/Vp for the operator", float, 0.05, 0.8)
    polarity: str | None = option("Polarity of the stacks", str, choices=("normal", "reversed"))
    time_shift: float | None = option("Shift of the logs (ms)", float, -2000, 2000)
    damping: float | None = option("Damping, for lsqr and tv", float, 0, 1000)
    tv_weight: float | None = option("Weight of total variation, for tv", float, 0, 1000)
    guidance: float | None = option("Guidance weight, for dps", float, 0, 100)
    eta: float | None = option("Eta, for dps", float, 0, 1)
    warm_start: float | None = option("Share of the schedule to run, for dps", float, 0.02, 1)
    steps: int | None = option("Steps, for dps", int, 1, 1000)

    def __post_init__(self) -> None:
        check_options(self)
        for name in chosen(self):
            if (methods := METHODS_OF_OPTION.get(name)) and self.method not in methods:
                raise InputError(f"the {name.replace('_', ' ')} is a setting of the method {' or '.join(methods)}")
