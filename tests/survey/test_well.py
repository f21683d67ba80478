import numpy as np
import pytest

from velostudio.survey.errors import InputError
from velostudio.survey.grid import Grid
from velostudio.survey.trajectory import Trajectory
from velostudio.survey.well import Checkshot, Well

GRID = Grid.regular((11, 5, 9), (20, 25, 25))


def well(md, vp, **more):
    md = np.asarray(md, float)
    return Well("W", md, np.broadcast_to(np.asarray(vp, float), md.shape), **{"head": (50, 25), "kb": 0, **more})


def test_a_quarter_turn_over_a_kilometre_ends_at_its_radius():
    path = Trajectory.minimum_curvature(np.array([0.0, 1000]), np.array([0.0, 90]), np.array([90.0, 90]))
    np.testing.assert_allclose(path.at(np.array(1000.0)), [636.62, 0, 636.62], atol=0.01)
    np.testing.assert_allclose(path.at(np.array(500.0))[2], 636.62 * np.sin(np.pi / 4), atol=0.01)


def test_a_cell_takes_the_mean_slowness_of_its_samples():
    log = well([15, 25], [2000, 3000]).upscaled(GRID)
    assert log.cells.tolist() == [[1, 1, 2]]
    assert log.velocity == pytest.approx(2400)


def test_depths_are_counted_from_the_kelly_bushing():
    assert well([70], 2000, kb=30).upscaled(GRID).cells[0, 0] == 2


def test_gaps_stay_gaps():
    md = np.arange(0, 200.0)
    log = well(md, np.where((md > 45) & (md < 95), np.nan, 2000)).upscaled(GRID)
    assert set(range(11)) - set(log.cells[:, 0]) == {3, 4}


def test_a_log_coarser_than_the_grid_fills_the_cells_between():
    log = well([0, 40, 80], [2000, 3000, 3000]).upscaled(GRID)
    np.testing.assert_allclose(log.velocity, [2000, 2400, 3000, 3000, 3000], rtol=0.03)


def test_a_deviated_well_is_upscaled_along_its_path_and_reports_what_leaves_the_survey():
    slant = Trajectory(np.array([0, 500.0]), np.array([0, 400.0]), np.zeros(2), np.array([0, 300.0]))
    log = well(np.arange(0, 340.0), 2000, trajectory=slant).upscaled(GRID)
    assert log.cells[0].tolist() == [0, 1, 2]
    assert log.cells[-1].tolist() == [6, 1, 8]
    assert log.share_inside == pytest.approx(162.5 / 0.8 / 340, abs=0.01)


def test_checkshots_correct_the_sonic_drift():
    checked = well(np.arange(0, 200.0), 2000, checkshot=Checkshot(np.array([0, 200.0]), np.array([0, 0.08])))
    np.testing.assert_allclose(checked.calibrated_vp(), 2500)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"head": (900, 0)}, "outside the volume"),
        ({"head": None}, "no position"),
        ({"kb": None}, "kelly"),
        ({"lines": (9, 1)}, "inline 9"),
    ],
)
def test_a_well_that_cannot_be_placed_says_why(change, cause):
    with pytest.raises(InputError, match=cause):
        well([10, 20], 2000, **change).upscaled(GRID)
