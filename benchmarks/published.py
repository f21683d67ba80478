"""The published 3D network at full size, with random weights: our path beside the same network run plainly."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from rows import command, row, timed
from survey import write_survey

from velostudio.engine.device import best_device, network_precision
from velostudio.engine.diffusion.ddim import sample_ddim
from velostudio.engine.diffusion.schedules import cosine_alpha_bars, kept_timesteps
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.conditions import WindowLog, conditions_for
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.engine.networks.weights import read_network
from velostudio.engine.progress import finish


def write_checkpoint(path: Path) -> None:
    with torch.device("meta"):
        shapes = {name: x.shape for name, x in PublishedNetwork(Architecture("3d")).state_dict().items()}
    torch.manual_seed(0)
    tensors = {}
    for name, shape in shapes.items():
        size = 0.1 if len(shape) == 1 else (3 / shape[1:].numel()) ** 0.5
        tensors[name] = torch.empty(shape).uniform_(-size, size) + (len(shape) == 1 and name.endswith("weight"))
    torch.save(tensors, path)


@torch.no_grad()
def one_window(path: Path, dtype: torch.dtype, cached: bool) -> tuple[float, torch.Tensor]:
    """Ten steps of one member of 16 x 128 x 128, with a well and an image."""
    network, timesteps = read_network(path, best_device(), dtype), kept_timesteps(10)
    above, image, noise = torch.randn(3, 1, 16, 128, 128, generator=torch.Generator().manual_seed(1)).to(best_device())
    conditions = conditions_for(
        network.design, above / 3, (0, 8), 128, image[0] / 20, None, WindowLog(above[0, :, 0, 0], 61, 51)
    )
    network(noise, noise.new_zeros(1), network.context(conditions))
    found = []

    def sample() -> None:
        once = cached and network.context(conditions)

        def denoise(x: torch.Tensor, step: int) -> torch.Tensor:
            return network(x, x.new_tensor([timesteps[step]]), once or network.context(conditions)).clamp(-1, 1)

        found.append(
            network.design.velocity(finish(sample_ddim(denoise, lambda _: noise, cosine_alpha_bars()[timesteps]))).cpu()
        )

    return timed(sample), found[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_checkpoint(path := Path(scratch, "trained_model.pt"))
        plain, exact = one_window(path, torch.float32, cached=False)
        ours, fast = one_window(path, network_precision(best_device()), cached=True)
        difference = np.abs((fast - exact).numpy())
        row("One window of one member", "Python", f"{ours:.1f} s", f"Plainly in float32: {plain:.1f} s")
        row(
            "The difference between the two",
            "Python",
            f"{difference.mean():.0f} m/s on average, {difference.max():.0f} at most",
        )
        seconds, peak = command(
            "build",
            *write_survey(Path(scratch), (32, 128, 128)),
            "--model",
            path,
            "--members",
            1,
            "-o",
            f"{scratch}/r.h5",
        )
        row("One member of 32 × 128 × 128, from the checkpoint", "Command", f"{seconds:.0f} s, {peak:.1f} GB")
