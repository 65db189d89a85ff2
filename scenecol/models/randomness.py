"""Torch's random state belongs to the calling program, which may be drawing from it right now."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from scenecol.models.devices import current

DRAWS = {
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.normal),
    *(Tensor.uniform_, Tensor.normal_, Tensor.bernoulli_, Tensor.random_),
    *(nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_),
}
_training = threading.Lock()


def _forget_other_threads() -> None:
    global _training
    _training = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_other_threads)


class PrivateDraws(TorchFunctionMode):
    """Layers that this thread builds take their starting weights from a generator of their own."""

    def __init__(self) -> None:
        super().__init__()
        self._generator = torch.Generator()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in DRAWS and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator}
        return func(*args, **kwargs)


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """Make `device` current, and borrow its random state and the CPU's, for one run at a time.

    Dropout takes no generator, so training cannot do without torch's own.
    """
    gpus = [] if device.type == "cpu" else [device.index or 0]
    kind = device.type if gpus else "cuda"
    with _training, current(device), torch.random.fork_rng(gpus, device_type=kind):
        yield


def seed(value: int, device: torch.device) -> None:
    """Seed what `training_on` has borrowed. `torch.manual_seed` would seed every other GPU too."""
    torch.default_generator.manual_seed(value)
    if device.type in ("cuda", "mps"):
        torch.get_device_module(device).manual_seed(value)
