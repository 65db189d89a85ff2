import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from scenecol import evaluate
from scenecol.errors import LibraryError, ModelError, OutputError, UsageError
from scenecol.library.parts.labels import Labels
from scenecol.models.model import Model
from scenecol.models.picture import Colour
from scenecol.train import report
from tests.libraries import picture_library


def names(evaluation):
    return [scored.film.name for scored in evaluation.films]


def test_figures_are_pooled_or_averaged_as_the_papers_do(labelled):
    evaluation = evaluate(labelled)
    record, films = evaluation.record(), evaluation.films
    truth, scores = np.hstack([f.truth for f in films]), np.hstack([f.scores for f in films])
    assert (record["boundaries"], record["positives"]) == (4 * 63, truth.sum())
    assert record["ap"] == pytest.approx(average_precision_score(truth, scores))
    each = [average_precision_score(film.truth, film.scores) for film in films]
    assert record["mean_ap"] == pytest.approx(np.mean(each))
    assert record["mean_ap_interval"][0] < record["mean_ap"] < record["mean_ap_interval"][1]
    assert record["f1"] == pytest.approx(f1_score(truth, scores > 0.5))
    own = scores > Model.load().threshold
    assert record["calibrated"]["f1"] == pytest.approx(f1_score(truth, own))
    assert record["miou"] == pytest.approx(np.mean([film["miou"] for film in record["films"]]))


def test_films_that_the_model_saw_are_scored_only_on_request(labelled):
    model = replace(Model.load(), trained_on=("id0", "film-1"))
    assert names(evaluate(labelled.folder, model)) == ["film-2", "film-3"]
    everything = evaluate(labelled.folder, model, "all")
    assert len(everything.films) == 4 and "flatters" in everything.warnings[0]
    with pytest.raises(LibraryError, match="trained on every labelled film"):
        evaluate(labelled.folder, replace(model, trained_on=tuple(names(everything))))


def test_an_incomplete_split_is_reported_and_missing_labels_are_not_negatives(labelled):
    labelled.set_splits({"test": ["id0", "id1", "id2", "absent"]})
    (labelled.film("film-0").folder / "labels.json").unlink()
    labelled.film("film-1").set_labels(Labels(np.arange(63) == 9, partial=True))
    evaluation = evaluate(labelled.folder, split="test")
    assert names(evaluation) == ["film-2"]
    assert "2 of its 4 films" in evaluation.warnings[0] and "partial" in evaluation.warnings[1]


def test_a_film_with_no_boundary_still_gives_valid_reports(labelled, tmp_path):
    labelled.set_splits({"test": ["id0"]})
    labelled.film("film-0").set_labels(Labels(np.zeros(63, bool)))
    evaluation = evaluate(labelled.folder, split="test")
    for name in ("report.json", "report.html"):
        report.write(evaluation, tmp_path / name)
    assert json.loads((tmp_path / "report.json").read_text())["ap"] is None
    assert report.table(evaluation)[1].split()[:4] == ["film-0", "63", "0", "-"]


def test_the_page_shows_the_curve_and_the_worst_mistakes_and_names_stay_text(tmp_path):
    [film] = picture_library(tmp_path / "library", 1).films()
    film.set_timeline(film.timeline, Path("<script>x.mkv"))
    film.set_labels(Labels(np.arange(11) == 3))  # The pictures change after shots 2, 5 and 8.
    page = report.page(evaluate(tmp_path / "library", Model.load().with_encoders({"c": Colour()})))
    false, missed = page.split("False boundaries")[1].split("Missed boundaries")
    assert "at 00:00:12" in false and "at 00:00:08" in missed and missed.count("<img") == 4
    assert "<polyline" in page and "<script" not in page and "&lt;script&gt;x" in page


def test_a_model_whose_scores_are_not_numbers_gets_one_line(labelled):
    model = Model.load()
    model.head.trust.data.fill_(np.nan)
    with pytest.raises(ModelError, match="film-0: the model scores it as NaN"):
        evaluate(labelled.folder, model)


def test_a_report_is_refused_before_the_work(tmp_path):
    (taken := tmp_path / "report.json").touch()
    with pytest.raises(OutputError, match="--force"):
        report.check_outputs([taken], force=False)
    with pytest.raises(OutputError, match="cannot be written"):
        report.check_outputs([taken / "report.json"], force=True)
    with pytest.raises(UsageError, match="no kind of report"):
        report.check_outputs([tmp_path / "report.pdf"], force=True)


def test_not_even_force_lets_a_report_replace_the_library_s_files(labelled, cli):
    labels = labelled.films()[0].folder / "labels.json"
    before = labels.read_bytes()
    run = cli("evaluate", labelled.folder, "-o", labels, "--force", status=1)
    assert "input" in run.stderr and labels.read_bytes() == before
