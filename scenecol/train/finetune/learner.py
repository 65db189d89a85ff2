"""The training steps of one head: its batches, its loss and its optimiser."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol import progress
from scenecol.models import state_dicts
from scenecol.models.heads import Head, device_of
from scenecol.models.randomness import seed_torch
from scenecol.models.state_dicts import State
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.settings import Settings

MIN_STEPS_PER_EPOCH = 8
WARM_UP_SHARE = 0.1
# A film is drawn in proportion to this power of its cuts. Below 1, long films dominate less.
FILM_LENGTH_POWER = 0.7
# A head that was trained before has less to learn than a new one, and more to lose. So it learns
# at this share of the usual rate, and its old weights count as much as this many new boundaries.
CONTINUING_RATE_SHARE = 0.2
PRIOR_BOUNDARIES = 100


class HeadLearner:
    """Trains a copy of `head` on `films`."""

    def __init__(self, head: Head, films: Sequence[LabelledFilm], settings: Settings) -> None:
        self.starting_head = head
        self.head = copy.deepcopy(head)
        self.films = films
        self.settings = settings
        self.optimizer = torch.optim.AdamW(
            self.head.parameters(), weight_decay=settings.weight_decay, fused=True
        )

        cut_counts = np.array([len(film.boundaries) for film in films])
        film_weights = cut_counts**FILM_LENGTH_POWER
        self.film_chances = film_weights / film_weights.sum()
        batch_count = math.ceil(cut_counts.sum() / settings.batch_size)
        self.steps_per_epoch = max(batch_count, MIN_STEPS_PER_EPOCH)

        self.boundary_count = sum(film.boundaries.sum() for film in films)
        other_count = cut_counts.sum() - self.boundary_count
        self.boundary_weight = ((other_count + 1) / (self.boundary_count + 1)) ** settings.balance

    def current_head(self) -> Head:
        """Return the head so far. One that was trained before keeps part of its old weights."""
        if not self.settings.continues_head:
            return self.head
        old_share = float(PRIOR_BOUNDARIES / (PRIOR_BOUNDARIES + self.boundary_count))
        blend = copy.deepcopy(self.head)
        for new, old in zip(blend.parameters(), self.starting_head.parameters(), strict=True):
            new.data.lerp_(old.data, old_share)
        return blend

    def train_epoch(self, epoch: int) -> None:
        """Each epoch has its own seed, so a resumed run ends where an unbroken one would."""
        random = np.random.default_rng([self.settings.seed, epoch])
        seed_torch(int(random.integers(2**32)), device_of(self.head))
        self.head.train()
        first_step = epoch * self.steps_per_epoch
        with progress.task(f"Epoch {epoch + 1}", self.steps_per_epoch) as advance:
            for step in range(first_step, first_step + self.steps_per_epoch):
                self.optimizer.param_groups[0]["lr"] = self._learning_rate(step)
                self.optimizer.zero_grad()
                self._loss_of_random_batch(random).backward()
                nn.utils.clip_grad_norm_(self.head.parameters(), max_norm=1.0)
                self.optimizer.step()
                advance(1)

    def state(self) -> State:
        head_state = state_dicts.add_prefix("head.", self.head.state_dict())
        return head_state | state_dicts.flatten_optimizer(self.optimizer, separator=".")

    def restore(self, state: State) -> None:
        self.head.load_state_dict(state_dicts.select_prefix("head.", state))
        state_dicts.restore_optimizer(self.optimizer, state, separator=".")

    def _learning_rate(self, step: int) -> float:
        """The rate warms up along a line, and falls to 0 along a cosine."""
        peak_rate = self.settings.learning_rate
        if peak_rate is None:
            peak_rate = self.head.learning_rate
            if self.settings.continues_head:
                peak_rate *= CONTINUING_RATE_SHARE
        total_steps = self.settings.epochs * self.steps_per_epoch
        warm_up = min((step + 1) / (WARM_UP_SHARE * total_steps), 1)
        decay = (1 + math.cos(math.pi * step / total_steps)) / 2
        return peak_rate * warm_up * decay

    def _loss_of_random_batch(self, random: np.random.Generator) -> Tensor:
        window_count = math.ceil(self.settings.batch_size / self.head.cuts_per_stretch)
        batch, window_targets = [], []
        for number in random.choice(len(self.films), window_count, p=self.film_chances):
            film = self.films[number]
            example = film.draw(self.head, self.settings.augment, random)
            batch.append((film.prepared.content, example.window))
            window_targets.append(example.targets)

        logits = self.head.run(batch)  # (members, windows, cuts)
        targets = logits.new_tensor(np.array(window_targets))
        in_film = ~targets.isnan()
        # Boundaries are rare, so each weighs more. That would raise every logit by the weight's
        # logarithm. Adding it here instead leaves the head's own output a true probability.
        weight = logits.new_tensor(self.boundary_weight)
        return F.binary_cross_entropy_with_logits(
            logits[:, in_film] + weight.log(),
            targets[in_film].expand(len(logits), -1),
            pos_weight=weight,
        )
