"""Lock GPUs for one job at a time, and manage their memory."""

import gc
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from numlens.errors import InputError

logger = logging.getLogger(__name__)


def visible_gpus() -> list[str]:
    """Return the GPUs' UUIDs, which stay the same however a scheduler numbers the devices."""
    return [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]


@contextmanager
def claim_gpus(count: int, gpus: Sequence[str]) -> Iterator[list[int]]:
    """Wait until `count` GPUs are free of this user's other jobs, and yield their indices."""
    if count > len(gpus):
        raise InputError(
            f"This model asks for {count} GPU(s), and {len(gpus)} can be seen "
            f"(CUDA_VISIBLE_DEVICES is {os.environ.get('CUDA_VISIBLE_DEVICES')}). Run it on a "
            "cluster with `--profile slurm`, or set `device: cpu` in its `model_catalog` entry."
        )
    folder = Path(tempfile.gettempdir())
    while True:
        # All or none, so that two jobs never each hold half of what they need.
        with ExitStack() as held:
            claimed: list[int] = []
            for index, gpu in enumerate(gpus):
                if len(claimed) < count:
                    with suppress(Timeout):
                        with suppress(PermissionError):  # someone else's file guards no job of ours
                            path = folder / f"numlens-{os.getuid()}-{gpu}.lock"
                            held.enter_context(FileLock(path, timeout=0))
                        claimed.append(index)
            if len(claimed) == count:
                yield claimed
                return
        logger.info("Waiting for %d free GPU(s)", count)
        time.sleep(5)


def free_memory(indices: Sequence[int]) -> dict[int, int]:
    """Return the free bytes of each of these GPUs."""
    release_memory()
    return {index: torch.cuda.mem_get_info(index)[0] for index in indices}


def release_memory() -> None:
    """Release cached GPU memory, which the driver otherwise counts as in use."""
    gc.collect()
    torch.cuda.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether an error means out of memory. Often only its message tells.

    Torch has no type for it on the CPU, nor do the GPU's libraries use its own.
    """
    words = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    worded = isinstance(error, RuntimeError) and any(word in str(error) for word in words)
    return worded or isinstance(error, torch.OutOfMemoryError | MemoryError)
