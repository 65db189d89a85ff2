"""The processes that `torchrun` starts. Without it, the team is one process."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor
from torch import distributed as dist

from scenecol.errors import ModelError
from scenecol.models import randomness
from scenecol.models.devices import Device, current, pick_device

# A process may wait long for another's films to be embedded. If that one dies, torchrun tells.
PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes files and reports."""
        return self.rank == 0

    def seed(self, seed: int) -> None:
        """Give each process its own draws."""
        randomness.seed(seed + self.rank, self.device)

    def gather(self, rows: Tensor) -> Tensor:
        """Join every process's rows, in order of rank."""
        if self.size == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.size)]
        dist.all_gather(parts, rows.contiguous())
        return torch.cat(parts)

    def total(self, values: Tensor) -> Tensor:
        """Add up every process's values."""
        if self.size == 1:
            return values
        summed = values.to(self.device, copy=True)
        dist.all_reduce(summed)
        return summed.to(values.device)

    def follow_leader(self, tensors: Iterator[Tensor]) -> None:
        for tensor in tensors if self.size > 1 else ():
            dist.broadcast(tensor.detach(), 0)

    def meet(self) -> None:
        """Wait until every process has come this far."""
        try:
            self.total(torch.zeros(1))
        except RuntimeError as error:
            raise ModelError("Another process of this run has stopped. See its message.") from error


@contextmanager
def assemble(name: Device) -> Iterator[Team]:
    device = pick_device(name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        with current(device):
            yield Team(device)
        return
    if device.type == "cuda":
        device = pick_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    elif device.type == "mps":  # Processes cannot exchange its tensors.
        device = torch.device("cpu")
    # Optimizers import this. Imported later, it would keep the group alive for ever, and the
    # group's threads could then abort a finished process as it exits.
    importlib.import_module("torch._dynamo")
    backend = "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo"
    is_ours = not dist.is_initialized()
    with current(device):
        if is_ours:
            dist.init_process_group(backend, timeout=PATIENCE)
        yield Team(device, dist.get_rank(), dist.get_world_size())
        # Not after an error: NCCL would first wait for exchanges that can never finish. The
        # process exits with its message instead, and torchrun stops the others.
        if is_ours:
            dist.destroy_process_group()
