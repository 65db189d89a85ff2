"""One step of contrastive learning, and the state that a checkpoint must hold for it."""

import math
import warnings
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from scenecol.train.pretrain.augment import augment
from scenecol.train.pretrain.contrast import MomentumContrast
from scenecol.train.pretrain.settings import Optimizer


class Learner:
    def __init__(self, contrast: MomentumContrast) -> None:
        settings, team = contrast.settings, contrast.team
        self.settings, self.team = settings, team
        self.contrast = contrast.to(team.device)
        team.follow_leader(iter(contrast.state_dict().values()))
        contrast.to(memory_format=torch.channels_last)
        self.shared: nn.Module = contrast
        if team.size > 1:
            # Every process builds the same queue, so it need not be sent round at each step.
            with warnings.catch_warnings(
                action="ignore", category=FutureWarning
            ):  # Renamed lately.
                self.shared = DistributedDataParallel(
                    contrast, broadcast_buffers=False, init_sync=False
                )

        on_gpu, self.half_type = team.device.type == "cuda", None
        if on_gpu and settings.mixed_precision:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            self.half_type = torch.bfloat16 if native else torch.float16
        self.scaler = torch.GradScaler("cuda", enabled=self.half_type == torch.float16)
        weights, decay = contrast.query_encoder.parameters(), settings.weight_decay
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == Optimizer.sgd:
            # Not fused: that leaves its momentum unset when the scaler skips the first step.
            self.optimizer = torch.optim.SGD(weights, momentum=0.9, weight_decay=decay)
        else:
            self.optimizer = torch.optim.AdamW(weights, weight_decay=decay, fused=True)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.team.device.type, self.half_type, self.half_type is not None)

    def step(
        self, inputs: Tensor, reads: str, plan: Tensor, seed: int, share_done: float
    ) -> Tensor:
        """Learn from one batch, and return its loss without waiting for the device.

        Args:
            inputs: this process's share of the queries, then its share of the shuffled keys.
            plan: (3, the team's batch): the queries' places, the keys' places, and the shuffle.
        """
        places, key_places, shuffle = plan
        mine = slice(self.team.rank * len(inputs) // 2, (self.team.rank + 1) * len(inputs) // 2)
        self.team.seed(seed)
        queries, keys = augment(inputs, reads, self.settings.dropout).chunk(2)
        for group in self.optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * (1 + math.cos(math.pi * share_done)) / 2
        with self.autocast():
            keys = self.contrast.encode_keys(keys, shuffle)
            loss = self.shared(queries, keys[mine], places[mine])
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.contrast.enqueue(keys, key_places)
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        state = {f"contrast/{name}": value for name, value in self.contrast.state_dict().items()}
        for number, slots in self.optimizer.state_dict()["state"].items():
            state |= {f"optimizer/{number}/{name}": value for name, value in slots.items()}
        for name, value in self.scaler.state_dict().items():
            state[f"scaler/{name}"] = torch.tensor(value)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        self.contrast.load_state_dict(part("contrast/"))
        optimizer = self.optimizer.state_dict()
        slots = {n: part(f"optimizer/{n}/") for n in optimizer["param_groups"][0]["params"]}
        self.optimizer.load_state_dict(optimizer | {"state": {n: s for n, s in slots.items() if s}})
        for weight, restored in self.optimizer.state.items():
            for name in restored.keys() - {"step"}:  # Fused kernels need the weight's own layout.
                restored[name] = torch.empty_like(weight).copy_(restored[name])
        if scaler := part("scaler/"):
            self.scaler.load_state_dict({name: value.item() for name, value in scaler.items()})
