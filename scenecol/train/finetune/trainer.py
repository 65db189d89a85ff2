"""Train heads on labelled films, stop when validation stops improving, and resume after a kill."""

import copy
import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol import progress
from scenecol.errors import ModelError
from scenecol.models.heads import Head
from scenecol.models.randomness import seed
from scenecol.support.files import write_bytes
from scenecol.train import metrics
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.settings import Settings

Fold = tuple[Sequence[LabelledFilm], Sequence[LabelledFilm]]

MIN_STEPS_PER_EPOCH = 8
# A trained head has less to learn than a new one, and more to lose.
CONTINUING_RATE_SHARE = 0.2
# What it knew counts as much as this many new boundaries.
PRIOR_BOUNDARIES = 100
log = logging.getLogger("scenecol")


class Learner:
    """A copy of `head`, with its films and its optimiser."""

    def __init__(self, head: Head, films: Sequence[LabelledFilm], settings: Settings) -> None:
        self.head, self.films, self.settings = copy.deepcopy(head), films, settings
        self.optimizer = torch.optim.AdamW(
            self.head.parameters(), weight_decay=settings.weight_decay, fused=True
        )
        self.start = head if settings.head == "start" else None
        usual_rate = head.learning_rate * (1 if self.start is None else CONTINUING_RATE_SHARE)
        self.rate = usual_rate if settings.learning_rate is None else settings.learning_rate
        cuts = np.array([len(film.boundaries) for film in films])
        self.steps = max(math.ceil(cuts.sum() / settings.batch_size), MIN_STEPS_PER_EPOCH)
        # Long films teach more, but not in proportion: the variety of films matters too.
        self.shares = cuts**0.7 / (cuts**0.7).sum()
        boundaries = sum(film.boundaries.sum() for film in films)
        self.kept = float(PRIOR_BOUNDARIES / (PRIOR_BOUNDARIES + boundaries))
        self.boundary_weight = (
            (cuts.sum() - boundaries + 1) / (boundaries + 1)
        ) ** settings.balance

    def result(self) -> Head:
        """The head so far. One that was trained before keeps part of its starting weights."""
        if self.start is None:
            return self.head
        blend = copy.deepcopy(self.head)
        for new, old in zip(blend.parameters(), self.start.parameters(), strict=True):
            new.data.lerp_(old.data, self.kept)
        return blend

    def mix_in(self, films: Sequence[LabelledFilm], share: float) -> None:
        """Draw this share of each batch from `films`, without making an epoch longer."""
        self.films = [*self.films, *films]
        self.shares = np.append((1 - share) * self.shares, [share / len(films)] * len(films))

    def train_epoch(self, epoch: int) -> None:
        """Each epoch has its own seed, so a resumed run ends where an unbroken one would."""
        random = np.random.default_rng([self.settings.seed, epoch])
        seed(int(random.integers(2**32)), next(self.head.parameters()).device)
        self.head.train()
        total = self.settings.epochs * self.steps
        with progress.task(f"Epoch {epoch + 1}", self.steps) as advance:
            for step in range(epoch * self.steps, (epoch + 1) * self.steps):
                warmed_up = min((step + 1) / (0.1 * total), 1)
                decayed = (1 + math.cos(math.pi * step / total)) / 2
                self.optimizer.param_groups[0]["lr"] = self.rate * warmed_up * decayed
                self.optimizer.zero_grad()
                self._loss(random).backward()
                nn.utils.clip_grad_norm_(self.head.parameters(), 1.0)
                self.optimizer.step()
                advance(1)

    def _loss(self, random: np.random.Generator) -> Tensor:
        count = math.ceil(self.settings.batch_size / self.head.cuts_per_stretch)
        films = [self.films[at] for at in random.choice(len(self.films), count, p=self.shares)]
        drawn = [film.draw(self.head, self.settings.augment, random) for film in films]
        logits = self.head.run([(f.prepared, s) for f, (s, _) in zip(films, drawn, strict=True)])
        targets = logits.new_tensor(np.array([targets for _, targets in drawn]))
        known = ~targets.isnan()
        # Boundaries are rare, so each weighs more. The offset takes the weight's bias upon itself,
        # which leaves the head's own output a probability.
        weight = logits.new_tensor(self.boundary_weight)
        return F.binary_cross_entropy_with_logits(
            logits[:, known] + weight.log(),
            targets[known].expand(len(logits), -1),
            pos_weight=weight,
        )

    def state(self) -> dict[str, Tensor]:
        moments = self.optimizer.state_dict()["state"]
        flat = {f"{at}.{name}": t for at, named in moments.items() for name, t in named.items()}
        return _under("head", self.head.state_dict()) | _under("optimizer", flat)

    def restore(self, state: dict[str, Tensor]) -> None:
        self.head.load_state_dict(_part("head", state))
        saved, flat = self.optimizer.state_dict(), _part("optimizer", state)
        moments = {at: _part(str(at), flat) for at in saved["param_groups"][0]["params"]}
        self.optimizer.load_state_dict(saved | {"state": moments})


class Fit:
    """Trains a head on each fold's first films, all in step, and validates each on its second.

    Attributes:
        history: the pooled validation AP before training, and after each epoch.
        best: the last fold's head at the best epoch.
        scores: the validation scores at that epoch, film after film and fold after fold.
    """

    def __init__(self, head: Head, folds: Sequence[Fold], settings: Settings) -> None:
        self.folds, self.settings, self.best = folds, settings, copy.deepcopy(head)
        self.learners = [Learner(head, films, settings) for films, _ in folds]
        self.truth = np.concatenate([film.boundaries for _, films in folds for film in films])
        self.history: list[float] = []
        self.scores = np.zeros(0)

    @property
    def best_epoch(self) -> int:
        return int(np.argmax(self.history))

    def run(self, checkpoint: Path) -> None:
        if checkpoint.exists():
            self._restore(checkpoint)
            log.info(f"Resuming after epoch {len(self.history) - 1}.")
        else:
            self._validate()
        saved_at = time.monotonic()
        for epoch in range(len(self.history) - 1, self.settings.epochs):
            if epoch - self.best_epoch >= self.settings.patience:
                break
            for learner in self.learners:
                learner.train_epoch(epoch)
            self._validate()
            log.info(f"Epoch {epoch + 1}: validation AP {100 * self.history[-1]:.1f}")
            if time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                self._save(checkpoint)
                saved_at = time.monotonic()

    def _validate(self) -> None:
        heads = [learner.result() for learner in self.learners]
        pairs = zip(heads, self.folds, strict=True)
        scores = np.concatenate([film.score(head) for head, (_, films) in pairs for film in films])
        if np.isnan(scores).any():
            raise ModelError("Training has diverged. Lower learning_rate, and give --force.")
        self.history.append(metrics.average_precision(self.truth, scores))
        if self.best_epoch == len(self.history) - 1:
            self.best.load_state_dict(heads[-1].state_dict())
            self.scores = scores

    def _save(self, path: Path) -> None:
        state = _under("best", self.best.state_dict())
        state["history"] = torch.tensor(self.history, dtype=torch.float64)
        state["scores"] = torch.from_numpy(self.scores)
        for number, learner in enumerate(self.learners):
            state |= _under(str(number), learner.state())
        write_bytes(path, save({name: t.cpu().contiguous() for name, t in state.items()}))

    def _restore(self, path: Path) -> None:
        try:
            state = load(path.read_bytes())  # Windows could not replace a file that is mapped.
            self.best.load_state_dict(_part("best", state))
            self.history, self.scores = state["history"].tolist(), state["scores"].numpy().copy()
            for number, learner in enumerate(self.learners):
                learner.restore(_part(str(number), state))
        except (SafetensorError, KeyError) as error:
            raise ModelError(f"{path}: is damaged. Delete it to train from the start.") from error


def _under(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in state.items()}


def _part(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.partition(".")[2]: t for k, t in state.items() if k.startswith(f"{prefix}.")}
