from dataclasses import replace

import numpy as np
import pytest

import velostudio as vs
from velostudio.engine.analysis.well_model import model_from_well

V0, K = 1500, 0.6


def column(values, step, domain):
    grid = vs.Grid.regular((len(values), 1, 2), (step, 25, 25), domain)
    return vs.Volume("column", grid, np.broadcast_to(np.asarray(values, np.float32)[:, None, None], grid.shape))


GRADIENT = column(V0 + K * np.arange(0, 3000, 10.0), 10, "depth")


def test_a_reflector_lands_at_the_depth_that_a_linear_gradient_gives():
    pulse = column(np.exp(-(((np.arange(500) * 0.004 - 1.5) / 0.02) ** 2)), 0.004, "time")
    converted = vs.convert_domain(pulse, GRADIENT, "depth", step=2)
    assert converted.grid.z[converted.read()[:, 0, 1].argmax()] == pytest.approx(V0 / K * (np.exp(K * 0.75) - 1), abs=2)


def test_velocities_convert_through_themselves_there_and_back():
    in_time = vs.convert_domain(GRADIENT, GRADIENT, "time", 0.002, is_velocity=True)
    np.testing.assert_allclose(in_time.read()[:, 0, 0], V0 * np.exp(K * in_time.grid.z / 2), rtol=1e-3)
    back = vs.convert_domain(in_time, in_time, "depth", 10, is_velocity=True)
    np.testing.assert_allclose(back.read()[1:290], GRADIENT.read()[1:290], rtol=1e-3)


@pytest.mark.parametrize(
    ("kind", "domain", "power"), [("rms", "time", 2), ("average", "time", 1), ("average", "depth", -1)]
)
def test_interval_velocities_are_recovered(kind, domain, power):
    interval = np.repeat([1500.0, 2500, 2000], 20)
    running = (np.cumsum(interval**power) / np.arange(1, 61)) ** (1 / power)
    volume = column(np.r_[1500, running], 0.004, domain)
    np.testing.assert_allclose(vs.interval_velocity(volume, kind).read()[1:, 0, 0], interval, rtol=1e-4)


def test_rms_velocities_that_fall_too_fast_are_refused():
    with pytest.raises(vs.InputError, match="at z 12 the rms"):
        vs.interval_velocity(column([2000, 2000, 2000, 1500], 0.004, "time"), "rms")


def test_a_model_from_a_well_has_water_then_replacement_then_log():
    well = vs.Well("W", np.arange(1030.0, 2000), np.full(970, 3000.0), kb=30)
    survey = column(np.zeros(600), 0.004, "time")
    model = model_from_well(well, replace(survey, name="line"), water_depth=150, replacement_velocity=1800)
    at = dict(zip(model.grid.z, model.read()[:, 0, 1], strict=True))
    assert [at[depth] for depth in (150, 155, 700, 1400, 2500)] == pytest.approx([1480, 1800, 1800, 3000, 3000])
    assert (2 * 5 / model.read()[:, 0, 0]).sum() == pytest.approx(2.396, abs=0.01)
