"""Invert the Poseidon line of ../shared from its stacks and well alone, and save the picture."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import velostudio as vs

HERE = Path(__file__).resolve().parent
data = np.load(HERE.parents[1] / "shared/data/ava/poseidon.npz")
logs, time = np.array([data[f"well_{name}"] for name in ("vp", "vs", "rho")]), data["time_ms"]
with tempfile.TemporaryDirectory() as folder:
    np.savetxt(f"{folder}/well.csv", np.c_[time, logs.T], delimiter=",", header="TWT [ms],VP,VS,RHOB", comments="")
    command = ["invert", "--dt=0.004", "--well=well.csv", "--inline=1", f"--crossline={data['well_trace'] + 1}"]
    for angle, stack in zip(data["angles_deg"], data["stacks"], strict=True):
        np.save(f"{folder}/{angle:g}.npy", stack)
        command += ["--stack", f"{angle:g}", f"{angle:g}.npy"]
    subprocess.run([sys.executable, "-m", "velostudio", *command, "-o", "result.h5"], cwd=folder, check=True)
    result = vs.read_result(f"{folder}/result.h5")
    figure = Figure((12, 7), layout="constrained")
    titles = {"vp": "Vp (m/s)", "vs": "Vs (m/s)", "rho": "Density (kg/m³)"}
    for number, ((name, title), panels) in enumerate(zip(titles.items(), figure.subplots(3, 3).T, strict=True)):
        mean, std = (result.cube(f"{name}:{cube}").read()[:, 0] for cube in ("mean", "std"))
        print(f"{name}: {mean.min():.0f} to {mean.max():.0f}; the well", np.quantile(logs[number], [0, 1]).round())
        shown = {
            f"Stack at {result.angles[number]:g}°": data["stacks"][number],
            f"Mean {title}": mean,
            "Its deviation": std,
        }
        for panel, (label, section), colours in zip(panels, shown.items(), ("gray", "viridis", "magma"), strict=True):
            figure.colorbar(panel.imshow(section, colours, aspect="auto", extent=(1, 451, time[-1], time[0])))
            panel.axvline(data["well_trace"] + 1, color="red", linewidth=1)
            panel.set(title=label, ylabel="Time (ms)" * (number == 0))
    print(f"Vp/Vs is at least {result.cube('vpvs').read().min():.2f}")
figure.savefig(HERE / "pictures/poseidon.png", dpi=80)
