"""A second device that computes on the CPU, but refuses what CUDA would: mixed devices, and NumPy's access.

It finds tensors that are left on the wrong device. It says nothing of CUDA's own kernels, precision or speed.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda")
_MAY_MIX = {"copy_", "expand_as", "view_as", "_has_compatible_shallow_copy_type", "__set__"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "pretends", False)


def marked(storage):
    storage.pretends = True
    return storage


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _names_gpu(place):
    return is_on_gpu(place) if isinstance(place, Tensor) else torch.device(place).type == "cuda"


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations, self.most_values = 0, float("inf")

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        if name == "__get__" and func.__self__.__name__ in ("device", "is_cuda", "is_cpu"):
            there = is_on_gpu(args[0])
            return {"device": CUDA if there else func(*args), "is_cuda": there, "is_cpu": not there}[
                func.__self__.__name__
            ]
        if name in ("device", "_parse_to"):
            return func(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._moved(func, args, kwargs)
        if (place := kwargs.get("device")) is not None:
            there = _names_gpu(place)
            kwargs["device"] = "cpu" if there else place
        else:
            there = self._check(name, args, kwargs)
        assert not (there and kwargs.get("generator")), f"{name} has a generator on the CPU"
        result = func(*args, **kwargs)
        if there:
            self._mark(result)
        return result

    def _moved(self, func, args, kwargs):
        tensor, *rest = args
        places = [each for each in (*rest, kwargs.pop("device", None)) if isinstance(each, Tensor | str | torch.device)]
        there = func.__name__ != "cpu" and _names_gpu(places[0] if places else tensor)
        result = func(tensor, *("cpu" if isinstance(each, str | torch.device) else each for each in rest), **kwargs)
        result = result.clone() if there != is_on_gpu(tensor) else result
        if there:
            self._mark(result)
        return result

    def _check(self, name, args, kwargs):
        """Whether the result is on the GPU."""
        tensors = _tensors((args, kwargs))
        if name == "tensor" and not isinstance(args[0], Tensor):
            return False
        if name in _MAY_MIX or name == "new_tensor":
            return is_on_gpu(args[0])
        if name in ("__getitem__", "__setitem__"):
            indices = _tensors(args[1])
            # Indices may come from the CPU, and a plain slice takes a copy from anywhere.
            others = _tensors(args[2:]) if indices else []
            tensors = [args[0], *others, *([] if is_on_gpu(args[0]) else [index for index in indices if index.ndim])]
        there = any(map(is_on_gpu, tensors))
        assert not (there and name in ("numpy", "__array__")), "NumPy cannot read the GPU"
        assert not there or all(is_on_gpu(each) or each.ndim == 0 for each in tensors), f"{name} mixes devices"
        return there

    def _mark(self, result):
        for tensor in _tensors(result):
            self.operations += 1
            if tensor.numel() > self.most_values:
                raise torch.OutOfMemoryError
            marked(tensor.untyped_storage())
