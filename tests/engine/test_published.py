"""The published networks against the outputs of their authors' code."""

import numpy as np
import pytest
import torch
from samples import SHARED

from velostudio.engine.diffusion.ddim import sample_ddim
from velostudio.engine.diffusion.schedules import cosine_alpha_bars, cosine_betas, kept_timesteps
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.blocks import position_code
from velostudio.engine.networks.published.conditions import WindowLog, conditions_for
from velostudio.engine.networks.published.unet import Conditions, PublishedNetwork
from velostudio.engine.networks.weights import read_network
from velostudio.engine.progress import finish

PUBLISHED = SHARED / "published"
golden_only = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs ../shared/published")
KEYS = {"3d": "keys_3d.txt", "2d": "keys_2d_part1.txt", "2d-background": "keys_2d_part2.txt"}


def golden(kind):
    with np.load(PUBLISHED / f"golden_{kind[:2]}.npz") as file:
        return {k: torch.from_numpy(v.astype(np.float32) if v.dtype == np.float16 else v) for k, v in file.items()}


def narrow_network(kind, arrays, folder):
    prefixes = ("w/", "w2/") if kind == "2d-background" else ("w/",)
    torch.save({k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(prefixes)}, folder / "bare.pt")
    network = read_network(folder / "bare.pt", torch.device("cpu")).requires_grad_(False)
    assert network.design == Architecture(kind, 8, (1, 2, 3, 4, 5))
    return network


def context(network, arrays, image=True, well=True, background=False, cut=...):
    def given(name, wanted):
        return arrays[name][cut] if wanted else None

    conditions = Conditions(
        arrays["shallow"][cut],
        arrays.get("depth"),
        given("image", image),
        given("background", background),
        given("well", well),
        arrays["well_pos"] if well else None,
    )
    return network.context(conditions)


def assert_matches(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0, check_dtype=False)


def listed_shapes(kind):
    lines = (line.split() for line in (PUBLISHED / KEYS[kind]).read_text().splitlines())
    return {name: tuple(map(int, shape.split("x"))) for name, shape in lines}


@golden_only
@pytest.mark.parametrize("kind", ["3d", "2d"])
def test_narrow_network_schedule_and_sampler_match(kind, tmp_path):
    arrays = golden(kind)
    network, x = narrow_network(kind, arrays, tmp_path), arrays["x"]
    for name, wanted in {"none": (0, 0), "image": (1, 0), "well": (0, 1), "both": (1, 1)}.items():
        assert_matches(network(x, arrays["t"], context(network, arrays, *wanted)), arrays[f"out_{name}"])
    assert_matches(position_code(arrays["well_pos"], 64), arrays["pos_code_64"])
    np.testing.assert_allclose(cosine_betas(), arrays["betas"], rtol=1e-9)
    np.testing.assert_allclose(cosine_alpha_bars(), arrays["alpha_bar"], rtol=1e-9)
    timesteps, both = kept_timesteps(10), context(network, arrays)
    assert timesteps[::-1] == arrays["ddim_t"].tolist()
    steps = sample_ddim(
        lambda noisy, step: network(noisy, torch.tensor([timesteps[step]]), both).clamp(-1, 1),
        lambda _: x,
        cosine_alpha_bars()[timesteps],
    )
    assert_matches(finish(steps), arrays["ddim_out"])


@golden_only
def test_padding_and_the_background_input_match(tmp_path):
    arrays, cut = golden("3d"), np.s_[..., :20, :27]
    network = narrow_network("3d", arrays, tmp_path)
    assert_matches(network(arrays["x"][cut], arrays["t"], context(network, arrays, cut=cut)), arrays["out_crop"])
    arrays = golden("2d")
    network = narrow_network("2d-background", arrays, tmp_path)
    assert_matches(network(arrays["x"], arrays["t"], context(network, arrays, background=True)), arrays["out_part2"])


@golden_only
@pytest.mark.parametrize("kind", KEYS)
def test_published_size_has_the_listed_tensors(kind):
    with torch.device("meta"):
        network = PublishedNetwork(Architecture(kind))
    assert {name: tensor.shape for name, tensor in network.state_dict().items()} == listed_shapes(kind)


@golden_only
@pytest.mark.parametrize("kind", ["3d", "2d"])
def test_published_size_matches(kind):
    tensors = {}
    for line, (name, shape) in enumerate(listed_shapes(kind).items()):
        draw = np.random.RandomState(line).uniform(-1, 1, shape)
        draw *= 0.1 if name.endswith("bias") else 0.2 if len(shape) == 1 else np.sqrt(3 / np.prod(shape[1:]))
        tensors[name] = torch.from_numpy(draw + 1 if len(shape) == 1 and name.endswith("weight") else draw).float()
    with torch.device("meta"):
        network = PublishedNetwork(Architecture.of_checkpoint(tensors))
    network.load_state_dict(tensors, assign=True)
    arrays = golden(kind)
    with torch.no_grad():
        assert_matches(network(arrays["x"], arrays["t"], context(network, arrays)), arrays["out_full"])


def test_the_convolution_benchmark_has_the_papers_size():
    with torch.device("meta"):
        network = PublishedNetwork(Architecture("3d-conv"))
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(1473.2, abs=0.5)


def test_conditions_are_laid_out_as_the_papers_have_them():
    log = WindowLog(torch.linspace(-1, 1, 32), 0, 10)
    line = conditions_for(Architecture("2d"), torch.zeros(2, 32, 1, 40), (16, 32), 128, log=log)
    assert line.shallow[0, 1:, 0, 0].tolist() == [-0.75, -0.5]
    assert line.well_position.tolist() == [[-0.5]]
    assert torch.equal(line.well[0, 0, :, 10], log.values) and line.well.count_nonzero() == 32
    log = WindowLog(torch.linspace(-1, 1, 16), 8, 24)
    cube = conditions_for(Architecture("3d"), torch.zeros(2, 16, 32, 32), (8, 16), 300, log=log)
    assert cube.depth.tolist() == [[-0.5]] and cube.well_position.tolist() == [[-0.5, 0.5]]
    assert torch.equal(cube.well[0, :, 3, 7], log.values)


@pytest.mark.parametrize("count", [1, 7, 300, 999, 1000])
def test_any_step_count_can_be_had(count):
    assert len(set(kept_timesteps(count))) == count
