import numpy as np
import pytest

from velostudio.survey import ensemble as module
from velostudio.survey.ensemble import Ensemble
from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid


def ensemble_of(count):
    members = np.random.default_rng(0).normal(3000, 100, (count, 4, 3, 5)).astype(np.float32)
    return Ensemble(Grid.regular((4, 3, 5), (1, 1, 1)), members, *[members[0]] * 4)


@pytest.mark.parametrize("count", [1, 2, 19, 50])
@pytest.mark.parametrize("slab", [10, 10**6])
def test_percentiles_match_numpy_whole_and_sliced(count, slab, monkeypatch):
    monkeypatch.setattr(module, "_VALUES_AT_A_TIME", slab)
    ensemble = ensemble_of(count)
    for name, share in module.PERCENTILES.items():
        expected = np.quantile(ensemble.members, share, axis=0, method="weibull")
        for key in (np.s_[:], np.s_[:, 1], (2, 1, 3)):
            np.testing.assert_allclose(ensemble.cube(name).read(key), expected[key], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("member:3", "0 to 2"), ("member:-1", "0 to 2"), ("error", "no reference"), ("median", "choose from")],
)
def test_a_cube_that_is_not_there_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        ensemble_of(3).cube(name)
