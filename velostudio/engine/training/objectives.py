"""What each half of the compact network is trained to do."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from velostudio.engine.device import network_precision
from velostudio.engine.diffusion.noise import CorrelatedNoise
from velostudio.engine.diffusion.windows import window_rows
from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.denoiser import LATERAL_MULTIPLE, OVERLAP_DEVIATION, WINDOW, continuation
from velostudio.engine.networks.layers import channels_last, pad_to_multiple
from velostudio.engine.networks.refiner import Features, Refiner
from velostudio.engine.networks.sampler import TRAINING_NOISE
from velostudio.engine.training.crops import Crops
from velostudio.engine.training.loop import Draw

_FEWEST_ROWS_IN_BFLOAT16 = 128


class RefinerObjective:
    """Absolute error of the correction and of its vertical steps, and a Laplace likelihood for the spread."""

    def __init__(self, network: Refiner, paths: Sequence[Path], device: torch.device) -> None:
        self.network, self.device = network, device
        self.examples = [load_file(path) for path in paths]
        self.crops = Crops([example["error"].shape for example in self.examples])

    def __call__(self, draw: Draw) -> Tensor:
        batch = [self.examples[n] for n in self.crops.choose(draw)]
        volumes, error = self.crops.cut(draw, [(example["volumes"], example["error"]) for example in batch])
        # On the CPU, a 3D convolution's bfloat16 gradient is wrong where the deepest level has few rows.
        is_short = self.device.type == "cpu" and volumes.shape[2] < _FEWEST_ROWS_IN_BFLOAT16
        volumes = volumes.to(self.device, torch.float32 if is_short else network_precision(self.device))
        summary = torch.stack([example["summary"] for example in batch]).to(self.device)
        correction, log_spread = self.network(volumes, summary)
        unknown = Features(volumes, summary, 1).unknown
        miss = (correction - error.to(self.device)) * unknown
        size = miss.abs()
        # The Laplace likelihood's gradient, bounded so that one freak example cannot wreck the weights.
        surprise = ((size + 0.005) * torch.exp(-log_spread)).detach().clamp(max=12)
        likelihood = (1 - surprise) * (log_spread - log_spread.detach()) * unknown
        return size.mean() + 0.7 * torch.diff(miss, dim=1).abs().mean() + 0.1 * likelihood.mean()

    def picture(self, draw: Draw) -> tuple[Tensor, Tensor]:
        example = {name: x.to(self.device).float() for name, x in self.examples[self.crops.choose(draw)[0]].items()}
        features = Features(example["volumes"], example["summary"], 0.05 * float(example["summary"][0].exp()))
        correction = self.network(features.volumes[None], features.summary[None])[0][0] * features.unknown
        truth, answer = (features["velocity"] / 2.5 + features.unit * x for x in (example["error"], correction))
        return truth[:, 0], answer[:, 0]


def read_example(path: Path, device: torch.device) -> tuple[Features, Tensor]:
    """The features, with a unit of 1, and the guide's error."""
    example = load_file(path, device=str(device))
    return Features(example["volumes"].to(network_precision(device)), example["summary"], 1), example["error"].float()


class DenoiserObjective:
    """Squared error of one window of what the trained refiner leaves wrong, in units of its predicted spread."""

    def __init__(self, network: CompactNetwork, paths: Sequence[Path], device: torch.device) -> None:
        self.denoiser, self.device = network.denoiser, device
        self.examples = []
        for path in paths:
            features, error = read_example(path, device)
            refinement = network.refine(features)
            field = ((error - refinement.correction) / refinement.spread).clamp(-6, 6) * features.unknown
            known_rows = int((~features.unknown[:, 0, 0]).sum())
            self.examples.append((refinement.conditions.cpu(), field.half().cpu(), known_rows))
        self.crops = Crops([field.shape for _, field, _ in self.examples])
        self.noise_of_shape = functools.cache(lambda shape: CorrelatedNoise(shape, TRAINING_NOISE, device))

    def __call__(self, draw: Draw) -> Tensor:
        pieces = []
        for rng, number in zip(draw.each, self.crops.choose(draw), strict=True):
            conditions, field, known_rows = self.examples[number]
            top = max(int(rng.integers(known_rows - WINDOW, len(field) - WINDOW + 1)), known_rows - WINDOW // 2)
            cuts = ((conditions, top), (field, top - WINDOW // 2), (field, top))
            pieces.append([window_rows(cube, first, WINDOW) for cube, first in cuts])
        conditions, above, window = (
            pad_to_multiple(x.flatten(1, -3).to(self.device), (LATERAL_MULTIPLE,) * 2)
            for x in self.crops.cut(draw, pieces)
        )
        generators = [torch.Generator().manual_seed(int(rng.integers(2**31))) for rng in draw.each]
        # A slightly spoilt window above teaches the network to mend its own earlier flaws.
        flaws = torch.stack([torch.randn(above.shape[1:], generator=generator) for generator in generators])
        above = above.float() + OVERLAP_DEVIATION * flaws.to(self.device)
        clean = channels_last(window - continuation(above))
        source = self.noise_of_shape(clean.shape[1:])
        noise = torch.stack([source.draw(generator) for generator in generators])
        angle = clean.new_tensor([rng.uniform(0.1, 0.9) * math.pi / 2 for rng in draw.each])[:, None, None, None]
        context = self.denoiser.context(self.denoiser.shared(conditions.unflatten(1, (-1, WINDOW))), above)
        estimate = self.denoiser(angle.cos() * clean + angle.sin() * noise, angle.flatten().cos() ** 2, context)
        return ((estimate - clean) / angle.sin()).square().mean()

    def picture(self, draw: Draw) -> None:
        """Its windows are of the refiner's error, which shows an interpreter nothing."""
