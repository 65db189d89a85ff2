"""Train one encoder on a library of any size.

An epoch is made of rounds. A round loads some of the films, finds their keys afresh, and goes
through their shots in a random order. Every random choice follows from the seed and the position,
so a resumed run takes the very steps that an unbroken one would.
"""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from scenecol import progress
from scenecol.errors import ModelError
from scenecol.library.film import StoredFilm
from scenecol.library.shot_rows import Rows, ShotRows
from scenecol.models.encoder import Encoder, perceptron
from scenecol.train.checkpoints import Checkpoint, RunFolder
from scenecol.train.pretrain import monitoring
from scenecol.train.pretrain.contrast import PLACES_PER_FILM, MomentumContrast
from scenecol.train.pretrain.learner import ContrastLearner, StepPlan
from scenecol.train.pretrain.loaders import FeatureLoader, InputLoader, ShotLoader
from scenecol.train.pretrain.positive_keys import draw_offsets, nearest_offsets
from scenecol.train.pretrain.process_group import ProcessGroup
from scenecol.train.pretrain.projection import attach_projection, initial_projection
from scenecol.train.pretrain.settings import KeyChoice, Settings

ROUND_SHOTS = 65_536
ROUND_FILMS = 200  # Each film of a round may hold a file open.
# Without the setting `epochs`, training ends at whichever of these comes first.
AUTOMATIC_EPOCHS = 20
AUTOMATIC_QUERIES = 1_000_000
NETWORK_KEY_DIM = 128
FEATURES_AT_ONCE = 4096
MIN_QUERIES_PER_PROCESS = 2
STEPS_PER_REPORT = 20
COLLAPSED_SPREAD = 0.05
PAIRS_SHOWN = 24
log = logging.getLogger("scenecol")


class EncoderTrainer:
    """Trains all of an encoder that has weights, and a projection over one that has none.

    Attributes:
        network: the part that is kept, which is the encoder or the projection.
        nearest: (shots, key_choices), the offsets of each shot's possible keys.
        round, step_in_round, step: the position, which counts from the start of training.
    """

    def __init__(
        self,
        modality: str,
        encoder: Encoder,
        films: Sequence[StoredFilm],
        settings: Settings,
        group: ProcessGroup,
        folder: RunFolder,
    ) -> None:
        self.modality = modality
        self.encoder = encoder
        self.films = films
        self.settings = settings
        self.group = group
        self.folder = folder
        self.library_rows = ShotRows(films)

        shot_count = len(self.library_rows)
        automatic_epochs = min(AUTOMATIC_EPOCHS, math.ceil(AUTOMATIC_QUERIES / shot_count))
        rounds_needed = math.ceil(max(shot_count / ROUND_SHOTS, len(films) / ROUND_FILMS))
        self.rounds_per_epoch = min(rounds_needed, len(films))
        self.total_rounds = (settings.epochs or automatic_epochs) * self.rounds_per_epoch
        self.nearest = np.zeros((shot_count, settings.key_choices), np.int16)
        self.round = self.step_in_round = self.step = 0
        self._has_warned_of_collapse = False

        self.is_frozen = not list(encoder.parameters())
        self.network, query_encoder, dim = self._build_networks()
        queue_size = min(settings.queue_size, shot_count)
        contrast = MomentumContrast(query_encoder.train(), dim, queue_size, settings, group)
        self.learner = ContrastLearner(contrast)
        path = folder.checkpoint_path(modality)
        self.checkpoint = Checkpoint(path, settings.checkpoint_seconds, modality)

    def train(self) -> Encoder:
        """Train to the end, from the checkpoint if there is one, and return the encoder."""
        if self.checkpoint.path.exists():
            self._restore()
        loader = None
        with progress.task(f"Pretraining {self.modality}", self.total_rounds) as advance:
            advance(self.round)
            while self.round < self.total_rounds:
                film_numbers = self.films_of_round()
                if loader is None or self.rounds_per_epoch > 1:
                    loader = None  # Free the last round's shots before loading the next.
                    loader = self.load(film_numbers)
                if self._needs_new_keys():
                    self.find_keys(loader, film_numbers)
                for share in self.steps(loader, film_numbers):
                    advance(share)
                self.round += 1
                self.step_in_round = 0
        if self.group.is_leader:
            self._save()
        if self.is_frozen:
            return attach_projection(self.encoder, self.network, self.films, self.group.device)
        return self.encoder.cpu().eval()

    def films_of_round(self) -> Rows:
        """Return the numbers of this round's films. Each epoch deals them out anew."""
        epoch, round_in_epoch = divmod(self.round, self.rounds_per_epoch)
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.films))
        return np.sort(order[round_in_epoch :: self.rounds_per_epoch])

    def load(self, film_numbers: Rows) -> ShotLoader:
        films = [self.films[number] for number in film_numbers]
        if self.is_frozen:
            return FeatureLoader(films, self.encoder, self.group.device)
        return InputLoader(films, self.encoder, self.group.device, self.settings.workers)

    def find_keys(self, loader: ShotLoader, film_numbers: Rows) -> None:
        """Embed the round's films as the encoder now sees them, and rank each shot's neighbours."""
        group = self.group
        own_films = range(group.rank, len(film_numbers), group.size)
        gpu = (group.device.index or 0) if group.device.type == "cuda" else None
        batch_size = FEATURES_AT_ONCE if self.is_frozen else self.settings.batch_size
        # Each process fills in the rows of its own films, so the sum over all has every row.
        offsets = np.zeros((len(loader.rows), self.settings.key_choices), np.int32)
        group.broadcast(self.network.buffers())
        with torch.no_grad(), self.learner.autocast():
            embedded = loader.embed(self.network.eval(), own_films, batch_size)
            for film, vectors in zip(own_films, embedded, strict=True):
                rows = loader.rows.of_film(film)
                offsets[rows] = nearest_offsets(vectors.numpy(), self.settings, gpu)
        self.network.train()
        library_rows = np.concatenate([self.library_rows.of_film(n) for n in film_numbers])
        self.nearest[library_rows] = group.all_sum(torch.from_numpy(offsets)).numpy()

    def steps(self, loader: ShotLoader, film_numbers: Rows) -> Iterator[float]:
        """Take what is left of this round's steps, yielding each one's share of the round."""
        own_rows, plans = self._plan_round(loader, film_numbers)
        step_count = len(plans)
        yield self.step_in_round / step_count
        for inputs in loader.batches(own_rows[self.step_in_round :]):
            share_done = (self.round + self.step_in_round / step_count) / self.total_rounds
            plan = plans[self.step_in_round]
            loss = self.learner.step(inputs, loader.input_kind, plan, share_done)
            self.step_in_round += 1
            self.step += 1
            if self.step % STEPS_PER_REPORT == 0 or self.step_in_round == step_count:
                self._report(loss)
            if self.group.is_leader and self.checkpoint.is_due:
                self._save()
                log.info(f"Saved {self.modality} at {share_done:.0%}; the loss is {loss:.3f}.")
            yield 1 / step_count

    def _build_networks(self) -> tuple[nn.Module, nn.Module, int]:
        """Return the network to keep, the one that the loss reads, and the width of its output."""
        if self.is_frozen:
            layer = initial_projection(self.encoder, self.films, self.settings.dim, self.group)
            return layer, layer, layer.out_features
        with torch.no_grad():
            one_shot = self.encoder.eval().inputs(self.films[0].material, [0])
            width = self.encoder(one_shot).shape[1]
        # As in MoCo v2, the loss reads the encoder through a perceptron that is then dropped.
        top = perceptron([width, width, NETWORK_KEY_DIM])
        return self.encoder, nn.Sequential(self.encoder, top), NETWORK_KEY_DIM

    def _needs_new_keys(self) -> bool:
        if self.settings.keys != KeyChoice.nearest or self.step_in_round > 0:
            return False
        epoch = self.round // self.rounds_per_epoch
        return epoch % self.settings.refresh_epochs == 0

    def _plan_round(
        self, loader: ShotLoader, film_numbers: Rows
    ) -> tuple[list[Rows], list[StepPlan]]:
        """Return for each step the rows that this process loads, and the plan that all share."""
        random = np.random.default_rng([self.settings.seed, self.round, 1])
        rows = np.arange(len(loader.rows))
        nearest_by_film = [self.nearest[self.library_rows.of_film(n)] for n in film_numbers]
        offsets = [draw_offsets(nearest, self.settings, random) for nearest in nearest_by_film]
        key_of_row = rows + np.concatenate(offsets)

        # These are (steps, batch). The last batch is filled up with the first queries again.
        batch_size = self._batch_size(len(rows))
        step_count = math.ceil(len(rows) / batch_size)
        queries = np.resize(random.permutation(rows), (step_count, batch_size))
        keys = key_of_row[queries]
        shuffles = random.permuted(np.broadcast_to(np.arange(batch_size), queries.shape), axis=1)
        shuffled_keys = np.take_along_axis(keys, shuffles, axis=1)
        seeds = random.integers(2**62, size=step_count).tolist()
        self._show_pairs(loader, queries[0], key_of_row)

        own = self.group.own_rows(batch_size)
        own_rows = np.concatenate([queries[:, own], shuffled_keys[:, own]], axis=1)
        films, shots = loader.rows.locate(rows)
        places = PLACES_PER_FILM * film_numbers[films] + shots
        # They go to the device at once, since a copy at each step would wait for the step before.
        tables = np.stack([places[queries], places[keys], shuffles])
        on_device = torch.from_numpy(tables).to(self.group.device)
        return list(own_rows), list(map(StepPlan, *on_device, seeds))

    def _batch_size(self, shot_count: int) -> int:
        """Return the size for all processes together, which they can divide evenly."""
        wanted = min(self.settings.batch_size, shot_count)
        per_process = max(wanted // self.group.size, MIN_QUERIES_PER_PROCESS)
        return per_process * self.group.size

    def _show_pairs(self, loader: ShotLoader, queries: Rows, key_of_row: Rows) -> None:
        """Draw some queries beside their keys. A small library does so in its last round alone."""
        is_last_round = self.round == self.total_rounds - 1
        if not self.group.is_leader or not (is_last_round or self.rounds_per_epoch > 1):
            return
        shown = np.unique(queries[:PAIRS_SHOWN])
        film_numbers, query_shots = loader.rows.locate(shown)
        _, key_shots = loader.rows.locate(key_of_row[shown])
        films = [loader.rows.films[number] for number in film_numbers]
        pairs = map(monitoring.Pair, films, query_shots.tolist(), key_shots.tolist())
        with_pictures = [pair for pair in pairs if pair.film.has_picture]
        if with_pictures:
            monitoring.draw_pairs(self.folder.path, self.modality, with_pictures)

    def _report(self, own_loss: Tensor) -> None:
        loss = float(self.group.all_sum(own_loss)) / self.group.size
        if not math.isfinite(loss):
            raise ModelError(
                f"Pretraining {self.modality} diverged. Lower learning_rate, with --force."
            )
        if not self.group.is_leader:
            return
        spread = self.learner.contrast.spread()
        rate = self.learner.optimizer.param_groups[0]["lr"]
        values = {"loss": loss, "spread": spread, "learning_rate": rate}
        monitoring.add_to_curves(self.folder.path, self.modality, self.step, values)
        if spread < COLLAPSED_SPREAD and not self._has_warned_of_collapse:
            self._has_warned_of_collapse = True
            log.warning(
                f"The {self.modality} encoder has collapsed: it gives all shots much the same "
                "vector. Lower learning_rate, and check that the films differ."
            )

    def _save(self) -> None:
        state = self.learner.state()
        state["position"] = torch.tensor([self.round, self.step_in_round, self.step])
        state["nearest"] = torch.from_numpy(self.nearest)
        self.checkpoint.save(state)

    def _restore(self) -> None:
        with self.checkpoint.restoring() as state:
            self.learner.restore(state)
            self.round, self.step_in_round, self.step = state["position"].tolist()
            self.nearest[:] = state["nearest"].numpy()
        if self.group.is_leader:
            log.info(f"Resuming {self.modality} after step {self.step}.")
