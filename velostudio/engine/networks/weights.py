"""Weight files: safetensors, with the recipe that made them."""

import functools
import json
from importlib.resources import files
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from velostudio.engine.networks.compact import CompactNetwork
from velostudio.survey.errors import InputError

_KIND = "velostudio compact 1"


def serialise(network: CompactNetwork, recipe: dict[str, int]) -> bytes:
    tensors = {name: tensor.half().cpu() for name, tensor in network.state_dict().items()}
    settings = {"spread_gain": network.spread_gain, "doubt": network.doubt, "recipe": recipe}
    return save(tensors, {"kind": _KIND, **{name: json.dumps(value) for name, value in settings.items()}})


def load_network(path: Path | None, device: torch.device, dtype: torch.dtype) -> CompactNetwork:
    """The network in `path`, or the shipped one."""
    return _shipped(device, dtype) if path is None else _read(path).to(device, dtype)


@functools.lru_cache(maxsize=1)
def _shipped(device: torch.device, dtype: torch.dtype) -> CompactNetwork:
    return _read(Path(str(files("velostudio.resources") / "compact.safetensors"))).to(device, dtype)


def _read(path: Path) -> CompactNetwork:
    network = CompactNetwork()
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != _KIND:
                raise InputError(f"{path}: these weights were not made by `velostudio train`")
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: not a usable safetensors weight file") from error
    network.spread_gain = float(metadata["spread_gain"])
    network.doubt = json.loads(metadata.get("doubt", "null")) or network.doubt
    return network.requires_grad_(False)
