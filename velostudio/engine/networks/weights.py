"""Weight files: our own safetensors, with the settings and recipe behind them, and the papers' bare checkpoints."""

import functools
import json
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from velostudio.engine.networks.compact import CompactNetwork
from velostudio.engine.networks.elastic import ElasticNetwork
from velostudio.engine.networks.published.architecture import Architecture
from velostudio.engine.networks.published.unet import PublishedNetwork
from velostudio.survey.errors import InputError

Network = CompactNetwork | ElasticNetwork | PublishedNetwork
_KINDS = {
    CompactNetwork: "velostudio compact 1",
    ElasticNetwork: "velostudio elastic 1",
    PublishedNetwork: "velostudio published 1",
}
_SETTINGS = ("spread_gain", "doubt", "knows_the_basin")


def kind_of(network: Network) -> str:
    """As `velostudio train --network` names it."""
    return network.design.kind if isinstance(network, PublishedNetwork) else _KINDS[type(network)].split()[1]


def serialise(network: Network, recipe: Mapping[str, Any]) -> bytes:
    settings = {name: getattr(network, name) for name in _SETTINGS if hasattr(network, name)} | {"recipe": recipe}
    dtype = torch.float16
    if isinstance(network, PublishedNetwork):
        settings["architecture"], dtype = asdict(network.design), torch.float32
    tensors = {name: tensor.to("cpu", dtype).contiguous() for name, tensor in network.state_dict().items()}
    return save(
        tensors, {"kind": _KINDS[type(network)], **{name: json.dumps(value) for name, value in settings.items()}}
    )


def shipped_path(kind: str) -> Path:
    return Path(str(files("velostudio.resources") / f"{kind}.safetensors"))


def load_network(path: Path, device: torch.device, dtype: torch.dtype) -> Network:
    """For sampling. The last one is kept, since a published one takes seconds to read."""
    return _load(path.resolve(), path.stat().st_mtime_ns, device, dtype)


@functools.lru_cache(maxsize=1)
def _load(path: Path, _version: int, device: torch.device, dtype: torch.dtype) -> Network:
    return read_network(path, device, dtype).requires_grad_(False)


def read_network(path: Path, device: torch.device, dtype: torch.dtype = torch.float32) -> Network:
    try:
        tensors, metadata = _contents(path)
        network = _empty_network(path, tensors, metadata)
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d} if dtype == torch.bfloat16 else {}
        tensors = {
            name: tensor.to(device, dtype, copy=True, memory_format=layouts.get(tensor.ndim, torch.contiguous_format))
            for name, tensor in tensors.items()
        }
        network.load_state_dict(tensors, assign=True)
    except pickle.UnpicklingError as error:
        raise InputError(f"{path}: it holds more than tensors, and is not opened, since that could run code") from error
    except (SafetensorError, RuntimeError, KeyError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        if isinstance(error, InputError | torch.OutOfMemoryError):
            raise
        raise InputError(f"{path}: it is neither weights from `velostudio train` nor a published checkpoint") from error
    for name in set(_SETTINGS) & set(metadata):
        setattr(network, name, json.loads(metadata[name]))
    return network


def _contents(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    if zipfile.is_zipfile(path):
        return torch.load(path, "cpu", weights_only=True, mmap=True), {}
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118


def _empty_network(path: Path, tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Network:
    kind = metadata.get("kind", _KINDS[PublishedNetwork])
    if kind == _KINDS[CompactNetwork]:
        return CompactNetwork()
    if kind == _KINDS[ElasticNetwork]:
        return ElasticNetwork()
    if kind != _KINDS[PublishedNetwork]:
        raise InputError(f"{path}: its kind, {kind!r}, is not one that this release knows")
    if stated := json.loads(metadata.get("architecture", "null")):
        own_range = stated["own_range"] and tuple(stated["own_range"])
        design = Architecture(stated["kind"], stated["width"], tuple(stated["multipliers"]), own_range)
    else:
        design = Architecture.of_checkpoint(tensors)
    # Without memory for weights that are about to be replaced. That costs a second, so the small networks do not.
    with torch.device("meta"):
        return PublishedNetwork(design)
