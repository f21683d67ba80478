"""Small inputs, written without the product's own writers."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from velostudio.survey.grid import Grid
from velostudio.survey.volume import Volume

SHARED = Path(__file__).parents[2] / "shared"
ORIGIN = 452_000 + 6_781_000j
DEPTH_HEADER = "C 1 DOMAIN: DEPTH"


def rotated_grid(shape, dz=20.0, degrees=30.0, bins=(25.0, 12.5), origin=ORIGIN):
    grid = Grid.regular(shape, (dz, *bins))
    world = origin + (grid.x + 1j * grid.y) * np.exp(1j * np.radians(degrees))
    lines = {"inlines": 100 + 2 * np.arange(shape[1]), "crosslines": 2001 + np.arange(shape[2])}
    return replace(grid, x=world.real, y=world.imag, located=True, **lines)


def ramp(shape=(6, 4, 5)):
    """Velocities that tell every cell apart."""
    z, y, x = np.indices(shape)
    return (1500 + 200 * z + 10 * y + x).astype(np.float32)


def ibm_words(values):
    fraction, exponent = np.frexp(np.abs(values).astype(float))
    hexes = np.ceil(exponent / 4)
    words = ((hexes + 64).astype(np.uint32) << 24) | (fraction * 2.0 ** (24 + exponent - 4 * hexes)).astype(np.uint32)
    return np.where(values == 0, 0, words | ((values < 0).astype(np.uint32) << 31)).astype(np.uint32)


def write_segy(path, cube, grid=None, *, order=">", lines=(189, 193), traces=None, text=DEPTH_HEADER, **changes):
    """`changes` may give `binary` and `header` fields as {byte: (type, value)}, and an `encoding`."""
    grid = grid or rotated_grid(cube.shape)
    y, x = np.array(list(np.ndindex(cube.shape[1:])) if traces is None else traces).T
    samples = cube[:, y, x].T
    encoding = changes.get("encoding", "f4")
    samples = ibm_words(samples).astype(order + "u4") if encoding == "ibm" else samples.astype(order + encoding)

    def fill(block, fields, first_byte):
        for byte, (kind, value) in fields.items():
            encoded = np.broadcast_to(value, len(block)).astype(order + kind)[:, None].view(np.uint8)
            block[:, byte - first_byte : byte - first_byte + encoded.shape[1]] = encoded
        return block

    interval, code = round(grid.z_step * 1000), {"ibm": 1, "i2": 3, "f4": 5}[encoding]
    binary = {3217: ("u2", interval), 3221: ("u2", len(cube)), 3225: ("u2", code), 3255: ("u2", 1)}
    header = {71: ("i2", -100), 115: ("u2", len(cube)), 117: ("u2", interval)}
    header |= {181: ("i4", np.rint(grid.x[y, x] * 100)), 185: ("i4", np.rint(grid.y[y, x] * 100))}
    if lines:
        header |= {lines[0]: ("i4", grid.inlines[y]), lines[1]: ("i4", grid.crosslines[x])}
    headers = fill(np.zeros((len(y), 240), np.uint8), header | changes.get("header", {}), 1)
    path.write_bytes(
        text.ljust(3200).encode("cp037")
        + fill(np.zeros((1, 400), np.uint8), binary | changes.get("binary", {}), 3201).tobytes()
        + np.hstack([headers, np.ascontiguousarray(samples).view(np.uint8)]).tobytes()
    )
    return path


def las_text(depth, curves, depth_unit="M", header="", wrap=False):
    """`curves` maps "MNEMONIC.UNIT" to values."""
    rows = np.column_stack([depth, *curves.values()])
    gap = "\n" if wrap else " "
    return (
        f"~Version\nVERS. 2.0 :\nWRAP. {'YES' if wrap else 'NO'} :\n~Well\nNULL. -999.25 :\n{header}\n"
        f"~Curve\nDEPT.{depth_unit} :\n"
        + "".join(f"{name} :\n" for name in curves)
        + "~ASCII\n"
        + "".join(gap.join(f"{value:.6f}" for value in row) + "\n" for row in rows)
    )


def position_header(name, x, y, kb=0):
    return f"WELL. {name} :\nXCOORD.M {x:.2f} :\nYCOORD.M {y:.2f} :\nEKB.M {kb} :"


def small_survey(shape=(64, 20, 28), seed=18, noise=0.25):
    from velostudio.engine.training.geology import random_earth
    from velostudio.engine.training.imaging import depth_image, migration_velocity, random_wavelet

    rng = np.random.default_rng(seed)
    earth, grid = random_earth(rng, shape), rotated_grid(shape)
    image = depth_image(earth, rng, random_wavelet(rng), noise, flaws=0)
    cubes = {"truth": earth.velocity, "image": image, "background": migration_velocity(earth, rng)}
    return SimpleNamespace(grid=grid, **{name: Volume(name, grid, cube.numpy()) for name, cube in cubes.items()})


def write_survey(survey, folder):
    grid = survey.grid
    files = {
        name: write_segy(folder / f"{name}.sgy", getattr(survey, name).values, grid)
        for name in ("truth", "image", "background")
    }
    well = folder / "W1.las"
    header = position_header("W1", grid.x[5, 7], grid.y[5, 7])
    well.write_text(las_text(grid.z, {"DT.US/F": 304_800 / survey.truth.values[:, 5, 7].astype(float)}, header=header))
    return SimpleNamespace(**files, well=well)


def elastic_survey(shape=(96, 1, 80), seed=5):
    from scipy.ndimage import gaussian_filter

    import velostudio as vs
    from velostudio.engine.training.elastic_examples import demo_stacks

    angles, phase = [8.0, 19.0, 30.0], (np.pi * np.arange(-24, 25) / 9) ** 2
    truth, stacks = demo_stacks(np.random.default_rng(seed), shape, angles)
    grid, wavelet = replace(rotated_grid(shape), domain="time", z_step=0.004), (1 - 2 * phase) * np.exp(-phase)
    request = vs.InvertRequest(
        [
            vs.Stack(angle, Volume(f"stack {angle:g}", grid, x), wavelet)
            for angle, x in zip(angles, stacks, strict=True)
        ],
        [
            Volume(name, grid, np.exp(gaussian_filter(np.log(x), 9)))
            for name, x in zip(("vp", "vs", "rho"), truth, strict=True)
        ],
    )
    vp, vs_, rho = truth[:, :, 0, 30].astype(float)
    well = vs.Well("W", 1250 * grid.z, vp, (grid.x[0, 30], grid.y[0, 30]), vs=vs_, rho=rho, two_way_time=grid.z)
    return SimpleNamespace(grid=grid, truth=truth, request=request, well=well)


def bare_checkpoint(folder, kind):
    """As the papers' authors save one, but narrow and with random weights."""
    import torch

    from velostudio.engine.networks.published.architecture import Architecture
    from velostudio.engine.networks.published.unet import PublishedNetwork

    torch.manual_seed(0)
    tensors = PublishedNetwork(Architecture(kind, 4, (1, 1, 2, 2, 2))).state_dict()
    torch.save({name: x + 0.05 * torch.randn_like(x) for name, x in tensors.items()}, folder / f"{kind}.pt")
    return folder / f"{kind}.pt"
