"""Where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from scenecol.errors import ModelError, UsageError

Device = torch.device | str | None


def pick_device(name: Device = None) -> torch.device:
    """Return the named device, or without a name a GPU if there is one."""
    gpus = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
    if name is None:
        usable = torch.accelerator.current_accelerator(check_available=True)
        return usable if usable and usable.type in gpus else torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise UsageError(f"{name!r} is not a device. Give cpu, cuda, cuda:1 or mps.") from error
    if device.type != "cpu" and (device.index or 0) >= gpus.get(device.type, 0):
        raise ModelError(f"This machine has no device {name}. Leave out --device, or give cpu.")
    return device


@contextmanager
def memory_advice(remedy: str) -> Iterator[None]:
    """Turn running out of GPU memory into one line that ends with `remedy`."""
    try:
        yield
    except RuntimeError as error:
        # Only CUDA raises OutOfMemoryError; MPS raises a RuntimeError with these words.
        if isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error):
            raise ModelError(f"The GPU ran out of memory. {remedy}") from error
        raise
