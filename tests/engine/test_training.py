import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

import velostudio as vs
from velostudio.engine.networks.layers import Convolution, Expansion
from velostudio.engine.training import loop
from velostudio.engine.training.geology import random_earth
from velostudio.engine.training.loop import Plan, optimise
from velostudio.engine.training.models import Models, undulated
from velostudio.engine.training.settings import TrainingModel
from velostudio.project.training import source_of


@pytest.mark.parametrize("seed", range(12))
def test_geology_is_physical_and_repeatable(seed):
    first, second = (random_earth(np.random.default_rng(seed), (48, 1 + seed, 20)).velocity for _ in range(2))
    assert torch.equal(first, second)
    assert 599 < first.min() < first.max() < 7001


def test_expansion_puts_each_sub_cell_in_its_place():
    layer = Expansion(1, 1, (2, 2))
    layer.project.weight.data = torch.tensor([[1.0], [2], [3], [4]])
    assert layer(torch.tensor([[[[1.0, 10]]]]))[0, 0].tolist() == [[1, 2, 10, 20], [3, 4, 30, 40]]


@pytest.mark.parametrize("as_published", [False, True])
def test_training_learns_and_resumes_exactly(tmp_path, monkeypatch, as_published):
    def train(checkpoint, stop=None):
        torch.manual_seed(0)
        network = Convolution(2, 2, (1, 1))

        def loss_of(draw):
            x = torch.tensor(np.array([rng.normal(size=(2, 1, 1)) for rng in draw.each]), dtype=torch.float32)
            return (network(x) - x).square().mean()

        plan = Plan(300, 8, 0, 0.1, as_published)
        for step in itertools.islice(optimise(network, loss_of, plan, tmp_path / checkpoint), stop):
            monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0 if step.number == 20 else 60)
        return network.weight

    train("stopped", stop=30)
    assert (tmp_path / "stopped").exists()
    whole = train("whole")
    assert torch.equal(train("stopped"), whole)
    torch.testing.assert_close(whole, torch.eye(2), atol=0.02, rtol=0)


def test_two_processes_train_as_one_with_twice_the_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("VELOSTUDIO_FLOAT32", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    command = ["-m", "velostudio", "train", "--network=2d", "--width=4", "--size=32", "--steps=12", "--rate=0.003"]
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    losses = []
    for name, launcher, batch in (("one", [], 4), ("two", torchrun, 2)):
        output = tmp_path / f"{name}.safetensors"
        subprocess.run([sys.executable, *launcher, *command, f"--batch={batch}", "-o", output], check=True)
        losses.append(np.loadtxt(tmp_path / f"{name}.work/history.csv", delimiter=",", skiprows=1, usecols=(2, 3)))
        assert output.exists() and (tmp_path / f"{name}.work/progress.png").exists()
    np.testing.assert_allclose(losses[1], losses[0], rtol=2e-3)


def test_undulation_bends_a_section_without_inventing_velocities():
    section = torch.linspace(1500, 4500, 64)[None, :, None, None].expand(1, 64, 1, 40)
    cube = undulated(section, np.random.default_rng(0), 30)
    assert cube.shape == (1, 64, 30, 40) and 1499 < cube.min() < cube.max() < 4501
    assert cube[0, 40, :, 0].std() > 5
    torch.testing.assert_close(undulated(section, np.random.default_rng(0), 30, np.s_[20:30]), cube[:, 20:30])


@pytest.mark.parametrize("count", [1, 2, 9, 30])
def test_held_out_models_or_traces_are_never_trained_on(count):
    numbered = [
        vs.from_array(np.broadcast_to(1000.0 + 100 * n + np.arange(50), (8, 50)), (10, 10)) for n in range(count)
    ]
    sources = [source_of(TrainingModel(volume), 0) for volume in numbered]
    seen = []
    for models in (Models(sources), Models(sources, held_out=True)):
        rngs = [np.random.default_rng(n) for n in range(150)]
        seen.append({v for rng in rngs for v in models.cut([models.choose(rng).vp], rng, 1, 16).unique().tolist()})
    assert seen[0] and seen[1] and not seen[0] & seen[1]
