"""Train heads epoch by epoch, stop when validation stops improving, and resume after a kill."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from scenecol.errors import ModelError
from scenecol.models.heads import Head
from scenecol.models.state_dicts import State, add_prefix, select_prefix
from scenecol.train import metrics
from scenecol.train.checkpoints import Checkpoint
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.folds import Fold, validation_films
from scenecol.train.finetune.learner import HeadLearner
from scenecol.train.finetune.settings import Settings

log = logging.getLogger("scenecol")


class HeadTrainer:
    """Trains a copy of `head` for each fold, all in step, and validates them together.

    Attributes:
        truth: the labels of the validation cuts, film after film and fold after fold.
        ap_by_epoch: the AP over those cuts before training, and after each epoch.
        best_head: the last fold's head at the best epoch.
        best_scores: the scores of the validation cuts at that epoch.
    """

    def __init__(self, head: Head, folds: Sequence[Fold[LabelledFilm]], settings: Settings) -> None:
        self.folds = folds
        self.settings = settings
        self.learners = [HeadLearner(head, fold.training, settings) for fold in folds]
        self.truth = np.concatenate([film.boundaries for film in validation_films(folds)])
        self.ap_by_epoch: list[float] = []
        self.best_head = copy.deepcopy(head)
        self.best_scores = np.zeros(0)

    @property
    def epochs_done(self) -> int:
        return len(self.ap_by_epoch) - 1

    @property
    def best_epoch(self) -> int:
        return int(np.argmax(self.ap_by_epoch))

    def train(self, checkpoint_path: Path) -> None:
        """Train to the end, from the checkpoint if there is one."""
        checkpoint = Checkpoint(checkpoint_path, self.settings.checkpoint_seconds)
        if checkpoint_path.exists():
            with checkpoint.restoring() as state:
                self._restore(state)
            log.info(f"Resuming after epoch {self.epochs_done}.")
        else:
            self._validate()
        for epoch in range(self.epochs_done, self.settings.epochs):
            if epoch - self.best_epoch >= self.settings.patience:
                break
            for learner in self.learners:
                learner.train_epoch(epoch)
            self._validate()
            log.info(f"Epoch {epoch + 1}: validation AP {100 * self.ap_by_epoch[-1]:.1f}")
            if checkpoint.is_due:
                checkpoint.save(self._state())

    def _validate(self) -> None:
        heads = [learner.current_head() for learner in self.learners]
        film_scores = []
        for head, fold in zip(heads, self.folds, strict=True):
            film_scores += [film.prepared.score(head) for film in fold.validation]
        scores = np.concatenate(film_scores)
        if np.isnan(scores).any():
            raise ModelError("Training has diverged. Lower learning_rate, and give --force.")
        self.ap_by_epoch.append(metrics.average_precision(self.truth, scores))
        if self.best_epoch == self.epochs_done:
            self.best_head.load_state_dict(heads[-1].state_dict())
            self.best_scores = scores

    def _state(self) -> State:
        state = add_prefix("best.", self.best_head.state_dict())
        state["history"] = torch.tensor(self.ap_by_epoch, dtype=torch.float64)
        state["scores"] = torch.from_numpy(self.best_scores)
        for number, learner in enumerate(self.learners):
            state |= add_prefix(f"{number}.", learner.state())
        return state

    def _restore(self, state: State) -> None:
        self.best_head.load_state_dict(select_prefix("best.", state))
        self.ap_by_epoch = state["history"].tolist()
        self.best_scores = state["scores"].numpy().copy()
        for number, learner in enumerate(self.learners):
            learner.restore(select_prefix(f"{number}.", state))
