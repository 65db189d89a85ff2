"""One step of contrastive learning, and the state that a checkpoint must hold for it."""

import math
import warnings
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from scenecol.models import state_dicts
from scenecol.models.randomness import seed_torch
from scenecol.models.state_dicts import State
from scenecol.timeline.material import SourceKind
from scenecol.train.pretrain.augment import augment
from scenecol.train.pretrain.contrast import MomentumContrast
from scenecol.train.pretrain.settings import Optimizer


class StepPlan(NamedTuple):
    """What every process knows of a step's whole batch. Each tensor is (batch,).

    Attributes:
        shuffle: the order in which the keys are loaded.
        seed: that of the random views.
    """

    query_places: Tensor
    key_places: Tensor
    shuffle: Tensor
    seed: int


class ContrastLearner:
    """Moves `contrast` to the device, and trains it there together with the other processes."""

    def __init__(self, contrast: MomentumContrast) -> None:
        self.settings = contrast.settings
        self.group = contrast.group
        self.contrast = contrast.to(self.group.device)
        self.group.broadcast(contrast.state_dict().values())
        contrast.to(memory_format=torch.channels_last)
        self._loss_module = self._share_gradients()
        self._half_type = self._choose_half_type()
        self._scaler = torch.GradScaler("cuda", enabled=self._half_type == torch.float16)
        self.optimizer = self._make_optimizer()

    def autocast(self) -> torch.autocast:
        is_enabled = self._half_type is not None
        return torch.autocast(self.group.device.type, self._half_type, is_enabled)

    def step(self, inputs: Tensor, kind: SourceKind, plan: StepPlan, share_done: float) -> Tensor:
        """Learn from one batch, and return its loss without waiting for the device.

        Args:
            inputs: this process's share of the queries, then its share of the shuffled keys.
            share_done: how far training has come, from 0 to 1.
        """
        seed_torch(plan.seed + self.group.rank, self.group.device)
        query_views, key_views = augment(inputs, kind, self.settings.dropout).chunk(2)
        own_rows = self.group.own_rows(len(plan.shuffle))
        with self.autocast():
            keys = self.contrast.encode_keys(key_views, plan.shuffle)
            loss = self._loss_module(query_views, keys[own_rows], plan.query_places[own_rows])

        decay = (1 + math.cos(math.pi * share_done)) / 2
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * decay
        self.optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self.optimizer)
        self._scaler.update()
        self.contrast.enqueue(keys, plan.key_places)
        return loss.detach()

    def state(self) -> State:
        scaler = {name: torch.tensor(value) for name, value in self._scaler.state_dict().items()}
        return (
            state_dicts.add_prefix("contrast/", self.contrast.state_dict())
            | state_dicts.flatten_optimizer(self.optimizer, separator="/")
            | state_dicts.add_prefix("scaler/", scaler)
        )

    def restore(self, state: State) -> None:
        self.contrast.load_state_dict(state_dicts.select_prefix("contrast/", state))
        state_dicts.restore_optimizer(self.optimizer, state, separator="/")
        if scaler := state_dicts.select_prefix("scaler/", state):
            self._scaler.load_state_dict({name: value.item() for name, value in scaler.items()})

    def _share_gradients(self) -> nn.Module:
        """Return the module to call for the loss, so that all processes average its gradients."""
        if self.group.size == 1:
            return self.contrast
        # Every process builds the same queue, so buffers need not be sent round at each step.
        # Newer versions of torch warn that this option has been renamed.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return DistributedDataParallel(self.contrast, broadcast_buffers=False, init_sync=False)

    def _choose_half_type(self) -> torch.dtype | None:
        if self.group.device.type != "cuda" or not self.settings.mixed_precision:
            return None
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        return torch.float16

    def _make_optimizer(self) -> torch.optim.Optimizer:
        weights = self.contrast.query_encoder.parameters()
        weight_decay = self.settings.weight_decay
        if self.settings.optimizer == Optimizer.sgd:
            # Fused SGD would leave its momentum unset when the scaler skips the first step.
            return torch.optim.SGD(weights, momentum=0.9, weight_decay=weight_decay)
        return torch.optim.AdamW(weights, weight_decay=weight_decay, fused=True)
