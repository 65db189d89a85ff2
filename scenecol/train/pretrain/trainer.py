"""Train one encoder on a library of any size.

An epoch is made of rounds. A round loads some of the films, finds their keys afresh, and goes
through their shots in a random order. Every random choice follows from the seed and the position,
so a resumed run takes the very steps that an unbroken one would.
"""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from scenecol import progress
from scenecol.errors import ModelError
from scenecol.library.film import StoredFilm
from scenecol.models.encoder import Encoder, perceptron
from scenecol.support.files import write_bytes
from scenecol.train.checkpoints import CHECKPOINTS
from scenecol.train.pretrain import projection, report
from scenecol.train.pretrain.contrast import FILM_PLACES, MomentumContrast
from scenecol.train.pretrain.keys import draw_steps, nearest_steps
from scenecol.train.pretrain.learner import Learner
from scenecol.train.pretrain.settings import KeyChoice, Settings
from scenecol.train.pretrain.shots import FrozenShots, RawShots, Rows, Shots
from scenecol.train.pretrain.team import Team

ROUND_SHOTS = 65_536
ROUND_FILMS = 200  # Each film of a round may hold a file open.
AUTOMATIC_EPOCHS = 20
AUTOMATIC_QUERIES = 1_000_000
NETWORK_KEY_DIM = 128
REPORT_STEPS = 20
COLLAPSED_SPREAD = 0.05
PAIRS_SHOWN = 24
log = logging.getLogger("scenecol")


class Trainer:
    """Trains all of an encoder that has weights, and a projection over one that has none."""

    def __init__(
        self,
        name: str,
        encoder: Encoder,
        films: Sequence[StoredFilm],
        settings: Settings,
        team: Team,
        out: Path,
    ) -> None:
        self.name, self.encoder, self.films = name, encoder, films
        self.settings, self.team, self.out = settings, team, out
        self.checkpoint = out / CHECKPOINTS / f"{name}.safetensors"
        self.starts = np.cumsum([0, *(film.shot_count for film in films)])
        shot_count = int(self.starts[-1])
        self.epochs = settings.epochs or min(AUTOMATIC_EPOCHS, -(-AUTOMATIC_QUERIES // shot_count))
        self.rounds = max(-(-shot_count // ROUND_SHOTS), -(-len(films) // ROUND_FILMS))
        self.rounds = min(self.rounds, len(films))
        self.nearest = np.zeros((shot_count, settings.key_choices), np.int16)
        self.round = self.step_in_round = self.step = 0
        self.warned_of_collapse = False

        self.is_frozen = not any(True for _ in encoder.parameters())
        self.network: nn.Module
        head: nn.Module
        if self.is_frozen:
            self.network = head = projection.initial(encoder, films, settings.dim, team)
            dim = self.network.out_features
        else:
            with torch.no_grad():
                width = encoder.eval()(encoder.inputs(films[0].material, [0])).shape[1]
            self.network, dim = encoder, NETWORK_KEY_DIM
            head = nn.Sequential(encoder, perceptron([width, width, dim]))
        queue_size = min(settings.queue_size, shot_count)
        self.learner = Learner(MomentumContrast(head.train(), dim, queue_size, settings, team))

    def train(self) -> Encoder:
        """Train to the end, from the checkpoint if there is one, and return the encoder."""
        if self.checkpoint.exists():
            self._restore()
        self.saved_at, rounds, shots = time.monotonic(), self.epochs * self.rounds, None
        with progress.task(f"Pretraining {self.name}", rounds) as advance:
            advance(self.round)
            while self.round < rounds:
                members = self.members()
                if shots is None or self.rounds > 1:
                    shots = None  # Free the last round's before loading the next.
                    shots = self.load(members)
                if self.step_in_round == 0 and self._keys_are_due():
                    self.find_keys(shots, members)
                for share in self.steps(shots, members):
                    advance(share)
                self.round, self.step_in_round = self.round + 1, 0
        self._save()
        if self.is_frozen:
            return projection.attach(self.encoder, self.network, self.films, self.team.device)
        return self.encoder.cpu().eval()

    def members(self) -> Rows:
        """The numbers of this round's films."""
        epoch, number = divmod(self.round, self.rounds)
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.films))
        return np.sort(order[number :: self.rounds])

    def load(self, members: Rows) -> Shots:
        films = [self.films[member] for member in members]
        if self.is_frozen:
            return FrozenShots(films, self.encoder, self.team.device)
        return RawShots(films, self.encoder, self.team.device, self.settings.workers)

    def find_keys(self, shots: Shots, members: Rows) -> None:
        """Embed the round's films as the encoder now sees them, and rank each shot's neighbours."""
        team, found = self.team, np.zeros((shots.starts[-1], self.nearest.shape[1]), np.int32)
        mine = range(team.rank, len(members), team.size)
        gpu = (team.device.index or 0) if team.device.type == "cuda" else None
        size = 4096 if self.is_frozen else self.settings.batch_size
        team.follow_leader(self.network.buffers())
        with torch.no_grad(), self.learner.autocast():
            embedded = shots.embed(self.network.eval(), mine, size)
            for film, vectors in zip(mine, embedded, strict=True):
                found[shots.rows_of(film)] = nearest_steps(vectors.numpy(), self.settings, gpu)
        self.network.train()
        rows = np.concatenate([np.arange(*self.starts[m : m + 2]) for m in members])
        self.nearest[rows] = team.total(torch.from_numpy(found)).numpy()

    def steps(self, shots: Shots, members: Rows) -> Iterator[float]:
        """Take what is left of this round's steps, yielding each one's share of the round."""
        team, random = self.team, np.random.default_rng([self.settings.seed, self.round, 1])
        films = [self.nearest[slice(*self.starts[m : m + 2])] for m in members]
        rows = np.arange(shots.starts[-1])
        keys = rows + np.concatenate([draw_steps(film, self.settings, random) for film in films])
        places = rows + np.repeat(members * FILM_PLACES - shots.starts[:-1], np.diff(shots.starts))

        share = max(min(self.settings.batch_size, len(rows)) // team.size, 2)
        batch, mine = share * team.size, slice(team.rank * share, (team.rank + 1) * share)
        queries = np.resize(random.permutation(rows), (-(-len(rows) // batch), batch))
        shuffles = random.permuted(np.broadcast_to(np.arange(batch), queries.shape), axis=1)
        shuffled_keys = np.take_along_axis(keys[queries], shuffles, axis=1)
        wanted = np.concatenate([queries[:, mine], shuffled_keys[:, mine]], axis=1)
        plans = np.stack([places[queries], places[keys[queries]], shuffles], axis=1)
        on_device = torch.from_numpy(plans).to(team.device)
        seeds = random.integers(2**62, size=len(plans)).tolist()
        if team.leads and (self.rounds > 1 or self.round == self.epochs - 1):
            self._show_pairs(shots, members, queries[0], keys)

        yield self.step_in_round / len(plans)
        for inputs in shots.batches(list(wanted[self.step_in_round :])):
            at = self.step_in_round
            share_done = (self.round + at / len(plans)) / (self.epochs * self.rounds)
            loss = self.learner.step(inputs, shots.reads, on_device[at], seeds[at], share_done)
            self.step_in_round, self.step = at + 1, self.step + 1
            if self.step % REPORT_STEPS == 0 or self.step_in_round == len(plans):
                self._report(loss)
            if time.monotonic() - self.saved_at >= self.settings.checkpoint_seconds:
                self._save()
                if team.leads:
                    log.info(f"Saved {self.name} at {share_done:.0%}; the loss is {loss:.3f}.")
            yield 1 / len(plans)

    def _keys_are_due(self) -> bool:
        epoch = self.round // self.rounds
        return self.settings.keys == KeyChoice.nearest and epoch % self.settings.refresh_epochs == 0

    def _show_pairs(self, shots: Shots, members: Rows, queries: Rows, keys: Rows) -> None:
        pairs = []
        for row in np.unique(queries[:PAIRS_SHOWN]):
            number = np.searchsorted(shots.starts, row, "right") - 1
            film, start = self.films[members[number]], shots.starts[number]
            if film.has_picture:
                pairs.append((film, int(row - start), int(keys[row] - start)))
        if pairs:
            report.draw_pairs(self.out / report.PAIRS.format(self.name), pairs)

    def _report(self, own_loss: Tensor) -> None:
        loss = float(self.team.total(own_loss)) / self.team.size
        spread = self.learner.contrast.spread()
        if not math.isfinite(loss):
            raise ModelError(
                f"Pretraining {self.name} diverged. Lower learning_rate, with --force."
            )
        if not self.team.leads:
            return
        rate = self.learner.optimizer.param_groups[0]["lr"]
        curves = {"loss": loss, "spread": spread, "learning_rate": rate}
        report.add_to_curves(self.out, self.step, {f"{self.name}/{k}": curves[k] for k in curves})
        if spread < COLLAPSED_SPREAD and not self.warned_of_collapse:
            self.warned_of_collapse = True
            log.warning(
                f"The {self.name} encoder has collapsed: it gives all shots much the same vector. "
                "Lower learning_rate, and check that the films differ."
            )

    def _save(self) -> None:
        if self.team.leads:
            state = self.learner.state()
            state["position"] = torch.tensor([self.round, self.step_in_round, self.step])
            state["nearest"] = torch.from_numpy(self.nearest)
            write_bytes(self.checkpoint, save({k: v.cpu().contiguous() for k, v in state.items()}))
        self.saved_at = time.monotonic()

    def _restore(self) -> None:
        try:
            state = load(self.checkpoint.read_bytes())  # Windows could not replace a mapped file.
            self.learner.restore(state)
            self.round, self.step_in_round, self.step = state["position"].tolist()
            self.nearest[:] = state["nearest"].numpy()
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise ModelError(
                f"{self.checkpoint}: is damaged. Delete it to train {self.name} from the start."
            ) from error
        if self.team.leads:
            log.info(f"Resuming {self.name} after step {self.step}.")
