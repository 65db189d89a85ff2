"""The processes that `torchrun` starts, and their exchanges. Without it, there is one process."""

import importlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor
from torch import distributed as dist

from scenecol.errors import ModelError
from scenecol.models.devices import Device, current, pick_device

# A process may wait long for another's films to be embedded. If that one dies, torchrun tells.
TIMEOUT = timedelta(hours=6)


@dataclass(frozen=True)
class ProcessGroup:
    """This process's device, and its `rank` among the `size` processes of the run."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """Whether this is the one process that writes files and reports."""
        return self.rank == 0

    def own_rows(self, batch_size: int) -> slice:
        """This process's share of a batch that all of them divide evenly."""
        share = batch_size // self.size
        return slice(self.rank * share, (self.rank + 1) * share)

    def all_gather(self, rows: Tensor) -> Tensor:
        """Join every process's rows, in order of rank."""
        if self.size == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.size)]
        dist.all_gather(parts, rows.contiguous())
        return torch.cat(parts)

    def all_sum(self, values: Tensor) -> Tensor:
        """Add up every process's values."""
        if self.size == 1:
            return values
        summed = values.to(self.device, copy=True)
        dist.all_reduce(summed)
        return summed.to(values.device)

    def broadcast(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite these tensors with the leader's."""
        if self.size == 1:
            return
        for tensor in tensors:
            dist.broadcast(tensor.detach(), src=0)

    def barrier(self) -> None:
        """Wait until every process has come this far."""
        try:
            self.all_sum(torch.zeros(1))
        except RuntimeError as error:
            raise ModelError("Another process of this run has stopped. See its message.") from error


@contextmanager
def join_process_group(device_name: Device) -> Iterator[ProcessGroup]:
    """Connect to the run's other processes, if it has any, and make this one's device current."""
    device = pick_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        with current(device):
            yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = pick_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    elif device.type == "mps":  # Processes cannot exchange its tensors.
        device = torch.device("cpu")
    # Optimizers import this. Imported later, it would keep the group alive for ever, and the
    # group's threads could then abort a finished process as it exits.
    importlib.import_module("torch._dynamo")
    backend = "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo"
    starts_group = not dist.is_initialized()
    with current(device):
        if starts_group:
            dist.init_process_group(backend, timeout=TIMEOUT)
        yield ProcessGroup(device, dist.get_rank(), dist.get_world_size())
        # An error skips this on purpose: NCCL would first wait for exchanges that can never
        # finish. The process exits with its message instead, and torchrun stops the others.
        if starts_group:
            dist.destroy_process_group()
