"""Random draws that leave torch's global state as it was, since the calling program owns it."""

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

# The functions with which layers draw their starting weights. Each takes a `generator`.
RANDOM_FUNCTIONS = {
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.normal),
    *(Tensor.uniform_, Tensor.normal_, Tensor.bernoulli_, Tensor.random_),
    *(nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_),
}
_training_lock = threading.Lock()


def _renew_lock() -> None:
    """A forked child does not have the thread that may have held the lock."""
    global _training_lock
    _training_lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_renew_lock)


class PrivateGenerator(TorchFunctionMode):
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
        if func in RANDOM_FUNCTIONS and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator}
        return func(*args, **kwargs)


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """Make `device` current, and borrow its random state and the CPU's, for one run at a time.

    Dropout takes no generator, so training cannot do without torch's own.
    """
    if device.type == "cpu":
        forked_state = torch.random.fork_rng([], device_type="cuda")
    else:
        forked_state = torch.random.fork_rng([device.index or 0], device_type=device.type)
    with _training_lock, current(device), forked_state:
        yield


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed what `training_on` has borrowed. `torch.manual_seed` would seed every other GPU too."""
    torch.default_generator.manual_seed(seed)
    if device.type in ("cuda", "mps"):
        torch.get_device_module(device).manual_seed(seed)
