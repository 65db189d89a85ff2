"""Choose the CPU or GPU that networks run on, and run batches there."""

import ctypes
import logging
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import torch
from threadpoolctl import ThreadpoolController

from scenecol.errors import ModelError, UsageError
from scenecol.support import threads
from scenecol.support.workers import WORKER_VARIABLE

Device = torch.device | str | None
Batch = TypeVar("Batch")
Value = TypeVar("Value")

# Each thread holds a batch's activations, so more of them would take too much memory.
MAX_THREADS = 16
# One entry of `torch.cuda.get_arch_list`, such as sm_86, sm_90a or compute_120.
CUDA_BUILD = re.compile(r"(?P<code>sm|compute)_(?P<major>\d+)(?P<minor>\d)(?P<variant>[a-z]?)")
log = logging.getLogger("scenecol")


def pick_device(name: Device = None) -> torch.device:
    """Return the named device, or without a name a GPU that torch can use, if there is one."""
    if name is None:
        return _default_device()
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise UsageError(f"{name!r} is not a device. Give cpu, cuda, cuda:1 or mps.") from error
    if device.type == "cpu":
        return device
    number = device.index or 0
    gpu_counts = {"cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
    if number >= gpu_counts.get(device.type, 0):
        raise ModelError(f"This machine has no device {name}. Leave out --device, or give cpu.")
    if device.type != "cuda":
        return device
    if device.index is None and usable_gpus():
        return _choose_gpu()
    if fault := _gpu_fault(number):
        raise ModelError(f"{fault} Or give --device cpu.")
    return device


def usable_gpus() -> list[int]:
    """The numbers of the CUDA devices that this build of torch can run on."""
    return [number for number in range(torch.cuda.device_count()) if not _gpu_fault(number)]


def _default_device() -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator and accelerator.type == "mps":
        return accelerator
    if accelerator and accelerator.type == "cuda":
        if usable_gpus():
            return _choose_gpu()
        _warn_once(f"{_gpu_fault(0)} The CPU is used instead.")
    return torch.device("cpu")


def _choose_gpu() -> torch.device:
    """The workers of a batch take the GPUs in turn. Any other process keeps to its current one."""
    usable = usable_gpus()
    if worker := os.environ.get(WORKER_VARIABLE):
        return torch.device("cuda", usable[int(worker) % len(usable)])
    number = torch.cuda.current_device()
    return torch.device("cuda", number if number in usable else usable[0])


def _gpu_fault(number: int) -> str | None:
    """Why a CUDA device cannot be used. Torch itself only warns, and fails at the first kernel."""
    try:
        major, minor = torch.cuda.get_device_capability(number)
    except RuntimeError as error:  # The driver is too old, or a parent used CUDA and then forked.
        cause = str(error).splitlines()[0].rstrip(".")
        return f"cuda:{number} cannot be started ({cause})."
    builds = torch.cuda.get_arch_list()
    if torch.version.hip or not builds:  # CUDA's rules do not apply, or have nothing to go by.
        return None
    if any(_runs_on(build, major, minor) for build in builds):
        return None
    return (
        f"This build of torch has no kernels for cuda:{number}, whose compute capability is "
        f"{major}.{minor}. Install a build that has."
    )


def _runs_on(build: str, major: int, minor: int) -> bool:
    """CUDA's rules: sm_86 runs on 8.6 to 8.9, compute_86 on any later card too, sm_90a on 9.0."""
    parts = CUDA_BUILD.fullmatch(build)
    if not parts:
        return True
    built_major, built_minor = int(parts["major"]), int(parts["minor"])
    if parts["variant"] == "a":
        return (major, minor) == (built_major, built_minor)
    if parts["code"] == "compute" and not parts["variant"]:
        return (major, minor) >= (built_major, built_minor)
    return major == built_major and minor >= built_minor


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def current(device: torch.device) -> AbstractContextManager[Any]:
    """Make `device` this thread's current one, which seeds, pinned memory and NCCL go by."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def map_batches(
    function: Callable[[Batch], Value],
    batches: Sequence[Batch],
    device: torch.device,
    is_thread_safe: bool = True,
) -> Iterator[Value]:
    """Yield `function` of each batch, in order and without gradients.

    On a CPU each core takes whole batches. Torch would share every operation among the cores,
    and each of its threads would spin for as long as another had to wait for a busy core.
    """
    infer = torch.no_grad()(function)
    if device.type != "cpu" or not is_thread_safe:
        with current(device):
            yield from map(infer, batches)
        return
    thread_count = min(torch.get_num_threads(), MAX_THREADS)
    pool = ThreadPoolExecutor(thread_count, initializer=_use_one_torch_thread)
    try:
        pending = deque(pool.submit(infer, batch) for batch in batches)
        while pending:
            yield threads.result(pending.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_torch_thread() -> None:
    """Give torch one thread in this thread. `torch.set_num_threads` would affect all new ones."""
    torch.get_num_threads()  # Torch sets a thread up at its first call.
    for set_count in _thread_count_setters():
        set_count(1)


@cache
def _thread_count_setters() -> list[Callable[[int], Any]]:
    # Microsoft's OpenMP is left out: its count is the whole process's, and torch does not use it.
    runtimes = ThreadpoolController().select(prefix=["libgomp", "libiomp", "libomp"])
    setters = [runtime.set_num_threads for runtime in runtimes.lib_controllers]
    # MKL is linked into torch, where threadpoolctl does not find it.
    torch_library = ctypes.CDLL(torch._C.__file__)
    if hasattr(torch_library, "MKL_Set_Num_Threads_Local"):
        setters.append(torch_library.MKL_Set_Num_Threads_Local)
    return setters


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
