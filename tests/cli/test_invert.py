import h5py
import numpy as np
import pytest
import segyio
from samples import elastic_survey

import velostudio as vs
from velostudio.cli.main import run
from velostudio.formats.wavelets import read_wavelet

STACKS = "--stack 8 s0.npy --stack 19 s1.npy --stack 30 s2.npy"
INITIAL = "--initial-vp vp.npy --initial-vs vs.npy --initial-rho rho.npy"


def command(text):
    return run(text.split(), open_window=None)


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = elastic_survey((48, 1, 40))
    for number, (stack, initial) in enumerate(zip(survey.request.stacks, survey.request.initial, strict=True)):
        np.save(f"s{number}.npy", stack.volume.values[:, 0])
        np.save(f"{initial.name}.npy", initial.values[:, 0] / (1000 if number == 2 else 1))
    np.save("w.npy", stack.wavelet)
    np.save("short.npy", stack.volume.values[:-1, 0])
    return survey


def test_arrays_give_a_result_that_h5py_and_export_read(line, tmp_path):
    assert command(f"invert {STACKS} {INITIAL} --wavelet w.npy --dt 0.004 --members 3 -o r.h5") == 0
    assert [path.name for path in tmp_path.glob("r.h5*")] == ["r.h5"]
    with h5py.File("r.h5") as file:
        members, mean = file["rho/members"][:], file["rho/mean"][:]
    assert members.shape == (3, 48, 1, 40) and np.abs(mean - line.truth[2]).mean() < 100
    assert command("export r.h5 rho:mean rho.sgy") == 0 and command("info r.h5") == 0
    with segyio.open("rho.sgy") as file:
        np.testing.assert_array_equal(file.trace.raw[:].T, mean[:, 0])
        assert b"DENSITY IN KG/M3" in file.text[0] and file.samples[1] == 4


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("TWT [ms],VP [m/s],VS [m/s],RHOB [kg/m3]", "{ms},{vp},{vs},{rho}"),
        ("Logs\n\ntime;Vp;Vs;Density", "{s};{vp};{vs};{cc}"),
    ],
)
def test_a_log_in_time_ties_however_it_was_saved(line, tmp_path, header, row):
    well = line.well
    samples = zip(well.two_way_time + 2, well.vp, well.vs, well.rho, strict=True)
    rows = [row.format(ms=1000 * t, s=t, vp=vp, vs=vs_, rho=rho, cc=rho / 1000) for t, vp, vs_, rho in samples]
    (tmp_path / "w.csv").write_text("\n".join([header, *rows]))
    assert command(f"invert {STACKS} --dt 0.004 --well w.csv --inline 1 --crossline 31 --method lsqr -o r.h5") == 0
    result = vs.read_result("r.h5")
    assert (result.grid.z_start, result.wells[0].shift) == pytest.approx((2, 0))
    np.testing.assert_allclose(result.wells[0].logs, line.truth[:, :, 0, 30], atol=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"{STACKS} {INITIAL}", "s0.npy: it gives no sample interval"),
        (f"{STACKS} {INITIAL} --dt 4", "in seconds"),
        (f"{STACKS} --stack 19 s0.npy {INITIAL} --dt 0.004", "same angle, 19"),
        (f"{STACKS} --stack 40 short.npy {INITIAL} --dt 0.004", "short.npy: the stacks must match"),
        (f"{STACKS} --initial-vp vp.npy --dt 0.004", "all three"),
        (f"{STACKS} {INITIAL} --initial-vs vp.npy --dt 0.004", "not slower"),
        (f"{STACKS} {INITIAL} --wavelet w.npy --wavelet w.npy --dt 0.004", "2 wavelets for 3 stacks"),
        (f"{STACKS} {INITIAL} --wavelet s0.npy --dt 0.004", "s0.npy: a wavelet is"),
        (f"{STACKS} {INITIAL} --eta 1 --dt 0.004", "method dps"),
        (f"--stack s0.npy 8 {INITIAL} --dt 0.004", "an angle in degrees, then a file"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(line, tmp_path, capsys, options, cause):
    assert command(f"invert {options} -o r.h5") == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("r.h5*"))


def test_a_wavelet_with_times_is_resampled_about_zero(tmp_path):
    def ricker(seconds):
        return (1 - 2 * (np.pi * 25 * seconds) ** 2) * np.exp(-((np.pi * 25 * seconds) ** 2))

    times = np.arange(-60, 81, 2)
    np.savetxt(tmp_path / "w.txt", np.c_[times, ricker(times / 1000)], header="Time (ms) Amplitude")
    np.testing.assert_allclose(read_wavelet(tmp_path / "w.txt", 0.004), ricker(0.004 * np.arange(-20, 21)), atol=1e-3)


def test_the_prior_can_be_fine_tuned_on_a_model_and_a_log(line, tmp_path):
    np.savez("model.npz", **dict(zip(("vp", "vs", "rho"), line.truth[:, :, 0], strict=True)))
    logs = np.c_[line.well.md, line.well.vp, line.well.vs, line.well.rho]
    np.savetxt("log.csv", logs, delimiter=",", header="MD [m],VP [m/s],VS [m/s],RHOB", comments="")
    assert command("train --network elastic --data model.npz log.csv --examples 4 --steps 2 -o own.safetensors") == 0
    assert (
        command(f"invert {STACKS} {INITIAL} --wavelet w.npy --dt 0.004 --members 2 --model own.safetensors -o r.h5")
        == 0
    )
    assert (
        np.abs(vs.read_result("r.h5").mean - line.truth[0]).mean()
        < np.abs(np.load("vp.npy") - line.truth[0, :, 0]).mean()
    )


def test_poseidon_runs_from_its_stacks_and_well_alone(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = np.load(shared / "ava/poseidon.npz")
    logs = np.array([data[f"well_{name}"] for name in ("vp", "vs", "rho")])
    np.savetxt("well.csv", np.c_[data["time_ms"], logs.T], delimiter=",", header="time_ms,vp,vs,rho", comments="")
    stacks = ""
    for angle, stack in zip(data["angles_deg"], data["stacks"], strict=True):
        np.save(f"{angle:g}.npy", stack)
        stacks += f" --stack {angle:g} {angle:g}.npy"
    assert command(f"invert {stacks} --dt 0.004 --well well.csv --inline 1 --crossline 426 --members 6 -o r.h5") == 0
    result = vs.read_result("r.h5")
    for number, (name, log) in enumerate(zip(("vp", "vs", "rho"), logs, strict=True)):
        assert np.corrcoef(vs.synthetic(result, number).read().ravel(), data["stacks"][number].ravel())[0, 1] > 0.85
        mean = result.cube(name).read()
        assert 0.85 * log.min() < mean.min() < mean.max() < 1.15 * log.max()
    assert result.cube("vpvs").read().min() > 1.4
    assert "poor" in result.notes[0]
