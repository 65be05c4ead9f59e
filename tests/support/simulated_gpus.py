"""Two GPUs, simulated on the CPU.

Each tensor's storage is tagged with a device, and an operation that mixes devices fails as CUDA's
does. A model is split by accelerate's own hooks. Nothing here says how a real GPU rounds.
"""

import weakref
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from accelerate import dispatch_model
from torch.utils._pytree import tree_leaves

from numlens.lm.local import devices

CPU = torch.device("cpu")
MIXING = ("copy_", "_has_compatible_shallow_copy_type", "is_set_to", "expand_as", "view_as")


def place_of(tensor):
    return tensor.device if tensor.is_meta else getattr(tensor.untyped_storage(), "gpu", CPU)


def placed(tensor, device):
    if isinstance(tensor, torch.Tensor) and not tensor.is_meta:
        tensor.untyped_storage().gpu = device
    return tensor


def parsed(device):
    device = torch.device(f"cuda:{device}" if isinstance(device, int) else device)
    return torch.device("cuda", device.index or 0) if device.type == "cuda" else device


def is_device(value):
    return isinstance(value, str | torch.device) or type(value) is int


def moved(tensor, device):
    if device.type == "meta":
        return tensor.to(device)
    return tensor if place_of(tensor) == device else placed(tensor.clone(), device)


class TwoGpus(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name in ("__get__", "__set__"):
            return self._property(function, args)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, *args, **kwargs)
        tensors = [t for t in tree_leaves([args, kwargs]) if isinstance(t, torch.Tensor)]
        if name in ("numpy", "__array__") and place_of(args[0]) != CPU:
            raise TypeError(f"can't convert {place_of(args[0])} device type tensor to numpy.")
        if kwargs.get("device") is not None:
            device = parsed(kwargs["device"])
            result = function(
                *args, **kwargs | {"device": CPU if device.type == "cuda" else device}
            )
            return moved(result, device) if isinstance(result, torch.Tensor) else result
        if name == "grad":
            gradients = function(*args, **kwargs)
            return tuple(map(placed, (g.clone() for g in gradients), map(place_of, args[1])))
        device, result = self._device(name, args, tensors), function(*args, **kwargs)
        given = {t.untyped_storage() for t in tensors}
        for part in tree_leaves(result) if device.type == "cuda" else ():
            if isinstance(part, torch.Tensor) and part.untyped_storage() not in given:
                placed(part, device)
        return result

    def _property(self, function, args):
        name = function.__self__.__name__
        if name in ("device", "is_cuda", "is_cpu"):
            device = place_of(args[0])
            return device if name == "device" else device.type == name.removeprefix("is_")
        result = function(*args)
        return placed(result, place_of(args[0])) if name == "grad" else result

    def _move(self, name, tensor, *args, device=None, dtype=None, **_):
        device = {"cpu": CPU, "cuda": "cuda"}.get(name, device)
        for value in args:
            if isinstance(value, torch.Tensor):
                device, dtype = place_of(value), value.dtype
            elif isinstance(value, torch.dtype):
                dtype = value
            elif is_device(value):
                device = value
        converted = placed(tensor.to(dtype or tensor.dtype), place_of(tensor))
        return converted if device is None else moved(converted, parsed(device))

    def _device(self, name, args, tensors):
        """Return the device of an operation's result, or refuse it."""
        if not tensors or name in MIXING or name.startswith("new_"):
            return place_of(tensors[0]) if tensors else CPU
        if name in ("__getitem__", "__setitem__"):  # an index may be on the CPU
            index = [part for part in tree_leaves([args[1]]) if isinstance(part, torch.Tensor)]
            parts = args[1] if isinstance(args[1], tuple) else [args[1]]
            copies = not index and not any(isinstance(part, list) for part in parts)
            values = [v for v in args[2:] if isinstance(v, torch.Tensor) and not copies]
            tensors = [args[0], *values, *(part for part in index if place_of(part) != CPU)]
        found = {place_of(t) for t in tensors if t.ndim or place_of(t) != CPU}
        if len(found) > 1:
            raise RuntimeError(f"{name}: expected all tensors on one device, but found {found}.")
        return next(iter(found), CPU)


class Cards:
    """Their memory. As in torch's allocator, freed weights count as used until `empty_cache`."""

    def __init__(self, size):
        self.size, self.reserved, self.models = size, 0, weakref.WeakKeyDictionary()

    def load(self, module):
        self.models[module] = sum(weight.nbytes for weight in module.parameters()) / 2
        self.reserved = max(self.reserved, sum(self.models.values()))

    def empty_cache(self):
        self.reserved = sum(self.models.values())

    def mem_get_info(self, _):
        return self.size - self.reserved, self.size


def split(module):
    """Put the embedding and the first block on one GPU, and the rest on the other."""
    body = module.base_model_prefix
    places = {f"{body}.{name}": "cuda:1" for name, _ in module.base_model.named_children()}
    del places[f"{body}.layers"]
    places |= {
        f"{body}.layers.{n}": f"cuda:{min(n, 1)}" for n in range(len(module.base_model.layers))
    }
    places[f"{body}.embed_tokens"] = "cuda:0"
    places["lm_head"] = "cuda:0" if module.config.tie_word_embeddings else "cuda:1"
    return dispatch_model(module, places, skip_keys=module._skip_keys_device_placement)


def unchecked(function):
    """Torch's own code for lists of tensors sorts them by their true device."""

    def call(*args, **options):
        with torch._C.DisableTorchFunction():
            return function(*args, **options)

    return call


@contextmanager
def simulated_gpus(size=2**30):
    """Have numlens see two GPUs of `size` bytes, over which it loads each model."""
    cards, load = Cards(size), transformers.PreTrainedModel.from_pretrained.__func__

    def from_pretrained(cls, *args, device_map=None, max_memory=None, **options):
        with torch.overrides._pop_mode_temporarily():
            loaded = load(cls, *args, **options)
        module = loaded[0] if isinstance(loaded, tuple) else loaded
        cards.load(split(module))
        return loaded

    changes = [
        (transformers.PreTrainedModel, "from_pretrained", classmethod(from_pretrained)),
        (devices, "visible_gpus", lambda: [f"simulated-{id(cards)}-{n}" for n in range(2)]),
        (torch.cuda, "mem_get_info", cards.mem_get_info),
        (torch.cuda, "empty_cache", cards.empty_cache),
        (torch.optim.AdamW, "step", unchecked(torch.optim.AdamW.step)),
        (torch.nn.utils, "clip_grad_norm_", unchecked(torch.nn.utils.clip_grad_norm_)),
    ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        with TwoGpus():
            yield


def with_driver(folder: Path):
    """Return a PATH on which nvidia-smi lists the two, for the check at the start of a run."""
    (folder / "bin").mkdir()
    (folder / "bin/nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: one'\necho 'GPU 1: two'\n")
    (folder / "bin/nvidia-smi").chmod(0o755)
    return f"{folder / 'bin'}:/usr/bin:/bin"
