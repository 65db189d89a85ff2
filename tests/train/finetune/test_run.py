import json
import multiprocessing
import random
import runpy
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from scenecol import evaluate, finetune
from scenecol.cli.main import group
from scenecol.errors import LibraryError, ModelError, OutputError, UsageError
from scenecol.library.parts.labels import Labels
from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.models.model import Model
from scenecol.train.finetune.learner import HeadLearner
from scenecol.train.finetune.run import describe_outcome
from tests.films import film_of_shots
from tests.libraries import full_disk, wait_for
from tests.movienet import jpeg, write_movienet
from tests.platforms import posix_only

QUICK = ["epochs=1", "batch_size=64"]
TINY = [*QUICK, "head=similarity", "similarity.members=1"]


def tune(library, *overrides, model=None, out="out", **options):
    out = library.folder.parent / out
    return finetune(library.folder, out, model, overrides=overrides, device="cpu", **options)


def result(model):
    return model.notes["finetuning"]


def test_two_films_help_on_others_and_the_test_split_is_never_used(labelled):
    labelled.set_splits({"test": ["id2", "id3"]})
    tuned = tune(labelled, "epochs=3", "batch_size=64")
    before, after = (evaluate(labelled.folder, m, "test").record()["ap"] for m in (None, tuned))
    assert after > before + 0.05
    assert describe_outcome(tuned).startswith("The new model beats the starting model")
    assert (
        result(tuned)["training_films"] == result(tuned)["validation_films"] == ["film-0", "film-1"]
    )
    assert set(tuned.trained_on) - set(Model.load().trained_on) == {"id0", "id1"}
    assert tuned.threshold != Model.load().threshold
    with pytest.raises(ModelError, match="reads the imported features"):
        tuned.check_reads_video(Path("movie.mkv"))


def test_training_that_does_not_help_stops_early_keeps_the_head_and_says_so(labelled):
    labelled.set_splits({"val": ["id0"]})
    tuned = tune(labelled, "learning_rate=0", "patience=1", "batch_size=64")
    assert len(result(tuned)["ap_by_epoch"]) == 2
    assert "does not beat" in describe_outcome(tuned)
    torch.testing.assert_close(
        tuned.head.members.state_dict(), Model.load().head.members.state_dict()
    )
    assert "head is untrained" in describe_outcome(
        tune(labelled, *TINY, "learning_rate=0", out="new")
    )


def test_the_papers_head_learns_what_similarities_cannot_show(labelled):
    for film in labelled.films():
        is_last = np.append(film.labels.boundaries, False)
        film.set_features("look", np.eye(16)[is_last.astype(int)])
    words = [
        "mlp.hidden=[16]",
        "batch_size=32",
        "learning_rate=0.02",
        "modalities=LOOK",
        "epochs=2",
    ]
    tuned = tune(labelled, *words, preset="shotcol")
    assert tuned.head.kind == "mlp" and len(tuned.trained_on) == 4
    assert evaluate(labelled.folder, labelled.folder.parent / "out", "all").record()["ap"] == 1


def test_a_share_of_the_labels_is_a_share_of_the_training_films(labelled):
    labelled.set_splits({"train": ["id0", "id1", "id2"], "val": ["id3"]})
    few, more = (result(tune(labelled, *TINY, f"label_share={s}", out=s)) for s in ("0.1", "0.5"))
    assert len(few["training_films"]) == 1 and len(more["training_films"]) == 2
    assert set(few["training_films"]) < set(more["training_films"])
    assert few["validation_films"] == ["film-3"]


def test_unlabelled_films_are_left_out_and_partial_labels_leave_the_threshold(labelled):
    labelled.set_splits({"val": ["id0"]})
    first, second, *others = labelled.films()
    for film in (first, second):
        film.set_labels(Labels(film.labels.boundaries & (np.arange(63) % 2 == 0), partial=True))
    for film in others:
        (film.folder / "labels.json").unlink()
    tuned = tune(labelled, *QUICK)
    assert result(tuned)["training_films"] == ["film-1"]
    assert tuned.threshold == Model.load().threshold


def test_what_cannot_be_trained_on_is_refused_before_anything_is_written(labelled, tmp_path):
    with pytest.raises(LibraryError, match="Choose among: decoy, look, place"):
        tune(labelled, "modalities=smell")
    with pytest.raises(UsageError, match="epochs"):
        tune(labelled, "epochs=0")
    with pytest.raises(UsageError, match="holds the starting model"):
        tune(labelled, model=tmp_path / "out", force=True)
    for film in labelled.films():
        film.set_labels(Labels(np.zeros(63, bool)))
    with pytest.raises(LibraryError, match="no training film has a scene boundary"):
        tune(labelled)
    labelled.set_splits({"test": ["id0", "id1", "id2"]})
    with pytest.raises(LibraryError, match="another to validate on"):
        tune(labelled)
    assert not (tmp_path / "out").exists()


def test_only_the_same_run_may_use_a_folder_again(labelled, tmp_path):
    labelled.set_splits({"val": ["id0"]})
    with full_disk(5000), pytest.raises(OutputError, match="cannot be written"):
        tune(labelled, *TINY)
    first = tune(labelled, *TINY)
    assert describe_outcome(tune(labelled, *TINY)) == describe_outcome(first)
    with pytest.raises(OutputError, match="differs in: seed"):
        tune(labelled, *TINY, "seed=1")
    labelled.film("film-1").set_labels(Labels(np.arange(63) == 5))
    with pytest.raises(OutputError, match="differs in: their labels"):
        tune(labelled, *TINY)
    assert result(tune(labelled, *TINY, force=True)) != result(first)
    with pytest.raises(OutputError, match="is not empty"):
        tune(labelled, *TINY, out="library")


@posix_only
def test_a_run_killed_at_random_moments_ends_with_the_same_model(labelled, tmp_path):
    processes, moments = multiprocessing.get_context("forkserver"), random.Random(0)
    processes.set_forkserver_preload(["scenecol.train.finetune.run", "torch._dynamo"])
    labelled.set_splits({"test": ["id2", "id3"]})
    out, words = tmp_path / "killed", [*TINY, "epochs=5", "checkpoint_seconds=0"]

    def start(folder):
        arguments = labelled.folder, folder, None, None, words, "cpu"
        (process := processes.Process(target=finetune, args=arguments)).start()
        return process

    def saved():
        return [path.stat().st_mtime_ns for path in out.glob("scenecol-checkpoints/[!.]*")]

    for _ in range(2):
        before, process = saved(), start(out)
        wait_for(lambda: saved() != before)  # noqa: B023
        time.sleep(moments.uniform(0, 0.03))
        process.kill()
        process.join()
    assert saved() and not (out / "model.json").exists()
    for folder in (out, tmp_path / "unbroken"):
        start(folder).join()
    for name in ("model.json", "weights.safetensors"):
        assert (out / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert not saved()


def test_a_full_gpu_says_what_to_lower(labelled, monkeypatch):
    def fail(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(HeadLearner, "train_epoch", fail)
    with pytest.raises(ModelError, match="Lower batch_size"):
        tune(labelled)


def test_the_whole_way_from_films_to_chapters(tmp_path, monkeypatch):
    def run(*words):
        outcome = CliRunner().invoke(group, words, standalone_mode=False, catch_exceptions=False)
        assert not outcome.return_value
        return outcome.stdout

    monkeypatch.chdir(tmp_path)
    Path("films").mkdir()
    for seed, name in enumerate("abc"):
        film_of_shots(f"films/{name}.mkv", [15] * 6, seed, sound=name == "c", rate=5)
        Path(f"{name}.txt").write_text("0:00\n0:09\n")
    run("ingest", "films", "--library", "library", "--workers", "1")
    run("import", "labels", "a.txt", "b.txt", "--library", "library")
    assert "the starting model" in run("finetune", "library", "--out", "tuned", *QUICK)
    run("import", "labels", "c.txt", "--library", "library")
    assert "Pooled AP" in run("evaluate", "library", "--model", "tuned", "-o", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert (report["boundaries"], report["positives"], len(report["films"])) == (5, 1, 1)

    run("segment", "films/c.mkv", "--model", "tuned", "-o", "c.json")
    [stored] = evaluate("library", "tuned").films
    assert json.loads(Path("c.json").read_text())["scores"] == pytest.approx(
        stored.scores, abs=1e-4
    )
    assert "sound" in Model.load("tuned").encoders


def test_the_movienet_script_on_a_miniature_of_real_footage(data, tmp_path, capsys):
    def shots_of(name):
        """Four shots, with three keyframes each, from the opening of a video."""
        pictures = pictures_at(Film.open(data / "footage" / f"{name}.mp4"), range(20, 68, 4), 72)
        jpegs = [jpeg(np.asarray(picture)) for _, picture in pictures]
        return [jpegs[at : at + 3] for at in range(0, 12, 3)]

    scenes = [shots_of(name) for name in ("football", "rally", "wildlife", "travel", "anime")]
    films = [(scenes[n] + scenes[n - 1], [0, 0, 0, 1, 0, 0, 0]) for n in range(5)]
    root = write_movienet(tmp_path / "movienet", films)
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "movienet"))
    pretraining = ["backbone=test_resnet", "size=32", "batch_size=8", "epochs=1", "dim=8"]
    finetuning = ["epochs=1", "batch_size=8", "mlp.hidden=[8]", "similarity.links=2"]
    arguments = root, tmp_path / "work", ["paper", "ours"], [50], pretraining, finetuning, "cpu"
    script["run"](*arguments)
    table = capsys.readouterr().out
    assert len(table.splitlines()) == 2 + 4
    assert json.loads((tmp_path / "work/paper/pretrained-50.json").read_text())["boundaries"] == 7
    weights = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("weights.safetensors")}
    script["run"](*arguments)
    assert capsys.readouterr().out == table
    assert all(path.stat().st_mtime_ns == written for path, written in weights.items())


def test_a_head_trains_on_a_device_without_foreach_kernels(labelled, tmp_path, monkeypatch):
    """Apple's GPUs have none, so here torch is told that the CPU has none either."""
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *given: False)
    tuned = finetune(labelled, tmp_path / "out", overrides=["epochs=1"], device="cpu")
    assert len(tuned.notes["finetuning"]["ap_by_epoch"]) == 2


def test_out_is_judged_where_it_will_be_written(labelled, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "model.json").write_text("mine")
    with pytest.raises(OutputError, match="not empty"):
        finetune(labelled, tmp_path / "new" / ".." / "taken")
    assert not (tmp_path / "new").exists()
