import itertools

import numpy as np
import pytest
import torch

from velostudio.engine.networks.layers import Convolution, Expansion
from velostudio.engine.training.geology import random_earth
from velostudio.engine.training.loop import optimise


@pytest.mark.parametrize("seed", range(12))
def test_geology_is_physical_and_repeatable(seed):
    first, second = (random_earth(np.random.default_rng(seed), (48, 1 + seed, 20)).velocity for _ in range(2))
    assert torch.equal(first, second)
    assert 599 < first.min() < first.max() < 7001


def test_expansion_puts_each_sub_cell_in_its_place():
    layer = Expansion(1, 1, (2, 2))
    layer.project.weight.data = torch.tensor([[1.0], [2], [3], [4]])
    assert layer(torch.tensor([[[[1.0, 10]]]]))[0, 0].tolist() == [[1, 2, 10, 20], [3, 4, 30, 40]]


def test_training_learns_and_resumes_exactly(tmp_path):
    def train(checkpoint, stop=None):
        torch.manual_seed(0)
        network = Convolution(2, 2, (1, 1))

        def loss_of(rng):
            x = torch.tensor(rng.normal(size=(8, 2, 1, 1)), dtype=torch.float32)
            return (network(x) - x).square().mean()

        list(itertools.islice(optimise(network, loss_of, 400, 0, tmp_path / checkpoint, rate=0.1), stop))
        return network.weight

    train("stopped", stop=270)
    whole = train("whole")
    assert torch.equal(train("stopped"), whole)
    torch.testing.assert_close(whole, torch.eye(2), atol=0.02, rtol=0)
