"""The state of networks and optimisers as one flat dict of tensors, which safetensors can store."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor
from torch.optim import Optimizer

from scenecol.support.files import write_bytes

State = dict[str, Tensor]


def write_state(path: Path, state: Mapping[str, Tensor]) -> None:
    """Write a safetensors file, atomically."""
    write_bytes(path, save({name: tensor.cpu().contiguous() for name, tensor in state.items()}))


def add_prefix(prefix: str, state: Mapping[str, Tensor]) -> State:
    return {prefix + name: tensor for name, tensor in state.items()}


def select_prefix(prefix: str, state: Mapping[str, Tensor]) -> State:
    """Return the entries that `add_prefix` gave this prefix, without it."""
    names = [name for name in state if name.startswith(prefix)]
    return {name.removeprefix(prefix): state[name] for name in names}


def flatten_optimizer(optimizer: Optimizer, separator: str) -> State:
    """Return the optimiser's tensors, with keys such as "optimizer.0.exp_avg" for a dot."""
    state: State = {}
    for number, tensors in optimizer.state_dict()["state"].items():
        state |= add_prefix(_optimizer_prefix(number, separator), tensors)
    return state


def restore_optimizer(optimizer: Optimizer, state: Mapping[str, Tensor], separator: str) -> None:
    """Load what `flatten_optimizer` put in `state`. The optimiser has one group of weights."""
    nested = optimizer.state_dict()
    for number in nested["param_groups"][0]["params"]:
        if tensors := select_prefix(_optimizer_prefix(number, separator), state):
            nested["state"][number] = tensors
    optimizer.load_state_dict(nested)
    # Fused kernels need each tensor to have its weight's memory layout, which the file lost.
    for weight, tensors in optimizer.state.items():
        for name in tensors.keys() - {"step"}:
            tensors[name] = torch.empty_like(weight).copy_(tensors[name])


def _optimizer_prefix(weight_number: int, separator: str) -> str:
    return f"optimizer{separator}{weight_number}{separator}"
