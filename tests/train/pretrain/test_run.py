import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scenecol import Library, Segmenter, Selection, ingest_films, pretrain, progress
from scenecol.errors import LibraryError, ModelError, OutputError
from scenecol.library.parts.labels import Labels
from scenecol.models.model import Model
from scenecol.train.pretrain import trainer
from scenecol.train.pretrain.contrast import PLACES_PER_FILM
from scenecol.train.pretrain.learner import ContrastLearner
from tests.cluster import ROOT
from tests.libraries import (
    SCENE_SHOTS,
    feature_arrays,
    feature_library,
    full_disk,
    picture_library,
    wait_for,
)
from tests.platforms import posix_only

SMALL = ["epochs=3", "batch_size=32"]
TINY_SHOTCOL = ["backbone=test_resnet", "size=32", "batch_size=8", "epochs=2", "refresh_epochs=1"]


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return feature_library(tmp_path_factory.mktemp("features")).folder


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return picture_library(tmp_path_factory.mktemp("pictures")).folder


def train(library, out, *overrides, **options):
    return pretrain(library, out, overrides=[*SMALL, *overrides], device="cpu", **options)


def weights(out):
    return (out / "weights.safetensors").read_bytes()


def same_scene_precision(rows):
    unit = torch.nn.functional.normalize(torch.tensor(rows - rows.mean(axis=0)))
    nearest = (unit @ unit.T).fill_diagonal_(-2).topk(5).indices
    return (
        (nearest // SCENE_SHOTS == torch.arange(len(rows))[:, None] // SCENE_SHOTS).float().mean()
    )


def test_it_learns_what_shots_of_a_scene_share(features, tmp_path):
    train(features, tmp_path, "epochs=20", "learning_rate=0.01", "window=3")
    unseen = feature_arrays(seed=99, shots=96)["look"]
    learned = Model.load(tmp_path).encoders["look"](torch.tensor(unseen)).detach().numpy()
    assert same_scene_precision(learned) > same_scene_precision(unseen) + 0.2
    losses = EventAccumulator(str(tmp_path)).Reload().Scalars("look/loss")
    assert losses[-1].value < losses[1].value


def test_the_seed_decides_the_weights_and_labels_do_not(features, tmp_path):
    labelled = shutil.copytree(features, tmp_path / "labelled")
    for film in Library(labelled).films():
        film.set_labels(Labels(np.arange(47) % 8 == 7))
    train(features, tmp_path / "a")
    train(labelled, tmp_path / "b")
    train(features, tmp_path / "c", "seed=1")
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")


@pytest.mark.parametrize("keys", ["nearest", "random"])
def test_keys_never_cross_films_in_a_library_of_many_rounds(tmp_path, monkeypatch, keys):
    library, step, plans = (
        feature_library(tmp_path / "short", films=7, shots=3),
        ContrastLearner.step,
        [],
    )
    monkeypatch.setattr(trainer, "ROUND_SHOTS", 8)
    monkeypatch.setattr(
        ContrastLearner, "step", lambda *given: plans.append(given[3]) or step(*given)
    )
    train(library.folder, tmp_path / "out", f"keys={keys}", "window=7", "epochs=1")
    query_places = torch.cat([plan.query_places for plan in plans])
    key_places = torch.cat([plan.key_places for plan in plans])
    assert len(plans) == 3 and len(query_places.unique()) == 21
    assert (
        torch.equal(query_places // PLACES_PER_FILM, key_places // PLACES_PER_FILM)
        and (query_places != key_places).all()
    )


def test_the_model_records_its_settings_and_the_films_of_its_split(tmp_path, film):
    library = feature_library(tmp_path / "library")
    library.set_splits({"train": ["id0", "id2"]})
    for stored in library.films():
        stored.set_features("voice", np.ones((48, 2)))
    train(library.folder, tmp_path / "out", "modalities=Look", split="train")
    segmenter = Segmenter.load(tmp_path / "out")
    record = segmenter.model.notes["pretraining"]
    assert record["films"] == {"id0": "film-0", "id2": "film-2"}
    assert record["settings"]["epochs"] == 3 and list(segmenter.model.encoders) == ["look"]
    assert len(segmenter.segment_stored(library.film("film-1"), Selection()).scores) == 47
    with pytest.raises(ModelError, match="imported features 'look'"):
        segmenter.segment(film)
    with pytest.raises(LibraryError, match="Choose among: look, voice"):
        train(library.folder, tmp_path / "other", "modalities=smell")


@pytest.mark.parametrize(("preset", "overrides"), [(None, SMALL), ("shotcol", TINY_SHOTCOL)])
def test_from_a_film_to_a_model_that_segments_it(film, tmp_path, preset, overrides):
    ingest_films(film, tmp_path / "library")
    pretrain(tmp_path / "library", tmp_path / "out", None, preset, overrides)
    segmenter = Segmenter.load(tmp_path / "out")
    stored = segmenter.segment_stored(Library(tmp_path / "library").film("film"), Selection())
    assert segmenter.segment(film).scores == pytest.approx(stored.scores, abs=1e-3)
    assert {"picture", "sound"} <= set(segmenter.model.encoders)
    assert Image.open(tmp_path / "out/keys-picture.jpg").width > 400


def test_only_the_same_run_resumes(tmp_path):
    library, out = feature_library(tmp_path / "library"), tmp_path / "out"
    train(library.folder, out)
    first = weights(out)
    train(library.folder, out, "workers=1")
    with pytest.raises(OutputError, match="differs in: seed"):
        train(library.folder, out, "seed=1")
    library.film("film-1").set_features("look", np.ones((48, 16)))
    with pytest.raises(OutputError, match="differs in: inputs"):
        train(library.folder, out)
    with pytest.raises(OutputError, match="is not empty"):
        train(library.folder, tmp_path)
    with FileLock(out / ".lock"), pytest.raises(OutputError, match="another command"):
        train(library.folder, out, force=True)
    assert weights(out) == first
    train(library.folder, out, force=True)
    assert weights(out) != first


@posix_only
def test_a_run_killed_at_random_moments_ends_with_the_same_weights(pictures, tmp_path):
    processes, moments = multiprocessing.get_context("forkserver"), random.Random(0)
    processes.set_forkserver_preload(["scenecol.train.pretrain.run", "timm"])
    overrides = [*TINY_SHOTCOL, "checkpoint_seconds=0"]

    def start(out):
        arguments = pictures, out, None, "shotcol", overrides, "cpu"
        (process := processes.Process(target=pretrain, args=arguments)).start()
        return process

    def saved():
        return {path.stat().st_mtime_ns for path in out.glob("scenecol-checkpoints/[!.]*")}

    out = tmp_path / "killed"
    for _ in range(5):
        before, process = saved(), start(out)
        wait_for(lambda: saved() != before or not process.is_alive())  # noqa: B023
        time.sleep(moments.uniform(0, 0.03))
        process.kill()
        process.join()
        if len(list(out.glob("scenecol-checkpoints/[!.]*"))) != 1:
            break
    assert saved() and not (out / "model.json").exists()
    for folder in (out, tmp_path / "unbroken"):
        start(folder).join()
    assert weights(out) == weights(tmp_path / "unbroken")
    assert not list(out.rglob(".partial-*")) and not saved()


@posix_only
def test_two_processes_learn_what_one_does_and_keep_equal_queues(features, tmp_path):
    overrides = ["dropout=0", "optimizer=sgd", "learning_rate=0.1"]  # SGD shows a gradient's size.
    torchrun = [Path(sys.executable).with_name("torchrun"), "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [Path(__file__).with_name("rank.py"), tmp_path, "pretrain", features, "--device=cpu"]
    command += ["--out", tmp_path / "two", *SMALL, *overrides]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    loopback["RES_OPTIONS"] = "attempts:0"  # Or torch asks a name server what 127.0.0.1 is called.
    subprocess.run([*torchrun, *command], check=True, cwd=ROOT, env=os.environ | loopback)
    first, second = (load_file(tmp_path / f"look-{rank}") for rank in (0, 1))
    assert (first["contrast/queue_places"] >= 0).all()
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    alone = train(features, tmp_path / "one", *overrides).encoders["look"].state_dict()
    together = Model.load(tmp_path / "two").encoders["look"].state_dict()
    torch.testing.assert_close(together, alone, rtol=0, atol=1e-4)


def test_collapse_is_reported(tmp_path, caplog):
    library = feature_library(tmp_path / "library")
    for film in library.films():
        film.set_features("look", np.ones((48, 16)))
    train(library.folder, tmp_path / "out")
    assert caplog.text.count("has collapsed") == 1


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (torch.OutOfMemoryError("CUDA out of memory"), "Lower batch_size"),
        (RuntimeError("DataLoader worker (pid 7) is killed by signal: Bus error."), "workers"),
    ],
)
def test_a_lack_of_memory_says_what_to_lower(features, tmp_path, monkeypatch, fault, advice):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(ContrastLearner, "step", fail)
    with pytest.raises(ModelError, match=advice):
        train(features, tmp_path)


def test_divergence_leaves_no_model(features, tmp_path):
    with pytest.raises(ModelError, match="diverged"):
        train(features, tmp_path, "learning_rate=100", "weight_decay=100")
    assert not (tmp_path / "model.json").exists()


def test_a_full_disk_and_a_damaged_checkpoint_are_named(features, tmp_path):
    train(features, tmp_path / "whole")
    (out := tmp_path / "out").mkdir()
    with full_disk(5000), pytest.raises(OutputError, match="free space"):
        train(features, out)
    (out / "scenecol-checkpoints").mkdir(exist_ok=True)
    torch.save(
        {"position": torch.zeros(3)}, out / "scenecol-checkpoints/look.safetensors"
    )  # A pickle.
    with pytest.raises(ModelError, match=r"look\.safetensors: is damaged"):
        train(features, out)
    (out / "scenecol-checkpoints/look.safetensors").unlink()
    train(features, out)
    assert weights(out) == weights(tmp_path / "whole")


def test_a_reader_s_error_arrives_as_one_line(pictures, tmp_path):
    library = shutil.copytree(pictures, tmp_path / "library")

    def damage_a_film_in_training(description, total):
        if description.startswith("Pretraining"):
            (library / "films/id1/keyframes.bin").write_bytes(b"")
        return progress.silent(description, total)

    with (
        pytest.raises(LibraryError, match=r"^\S+keyframes\.bin: no longer holds"),
        progress.listening(damage_a_film_in_training),
    ):
        pretrain(library, tmp_path / "out", None, "shotcol", [*TINY_SHOTCOL, "workers=1"])
