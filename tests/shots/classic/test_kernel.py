import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import scenecol
from scenecol.errors import FormatError, ModelError, OutputError, UsageError
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots.classic.kernel import CUT, GRADUAL, NORMAL, Kernel, classes_of, fit
from scenecol.shots.classic.kernel_features import (
    CHOICES,
    Settings,
    kernel_weights,
    pair_distances,
    reduction,
)
from scenecol.shots.classic.samples import Samples
from scenecol.shots.detector import WEIGHTS
from scenecol.timeline.values import Transition
from tests.films import pan, write_film

CUTS = list(range(25, 500, 25))


def scan(path):
    return Reel.scan(Film.open(path), Kernel.density, Kernel.size)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    pictures = (picture for seed in range(100, 120) for picture in pan(seed, 25, 128, 72))
    (folder / "shots.txt").write_text("".join(f"{at} {at + 24}\n" for at in [0, *CUTS]))
    return write_film(folder / "film.mkv", pictures), folder / "shots.txt"


@pytest.fixture(scope="module")
def samples(labelled):
    return Samples(scan(labelled[0]))


@pytest.fixture(scope="module")
def unseen(film):
    return scan(film)


@pytest.mark.parametrize(
    ("kernel", "pairs"), [("ss", 9), ("dcs", 5), ("row", 9), ("cs", 25), ("fs", 45)]
)
def test_each_kernel_weighs_its_own_pairs(kernel, pairs):
    assert np.count_nonzero(kernel_weights(kernel, 5, 5)) == pairs
    assert reduction(Settings(kernel, lag=5, dimensions=380)).shape == (90, 2 * pairs)
    assert reduction(Settings(kernel, "kernel", lag=5)).shape == (90, 8)


def test_only_the_full_kernel_counts_change_within_a_shot_against_a_boundary():
    assert [name for name in CHOICES["kernel"] if kernel_weights(name, 5, 5).min() < 0] == ["fs"]


def test_the_papers_380_features_are_projected():
    assert reduction(Settings(lag=10, dimensions=380)).shape == (380, 380)
    assert reduction(Settings(lag=10, dimensions=90)).shape == (380, 90)


def test_features_do_not_depend_on_where_a_block_starts(samples):
    whole, part = (pair_distances(samples, np.arange(first, 60), 10) for first in (0, 20))
    np.testing.assert_allclose(part, whole[20:], atol=1e-4)


def test_gaps_are_classed_by_the_transition_that_they_touch(samples):
    classes = classes_of(samples, [Transition.cut(2), Transition("wipe", 4, 6)])
    assert classes[:7].tolist() == [NORMAL, CUT, NORMAL, GRADUAL, GRADUAL, GRADUAL, NORMAL]


@pytest.mark.parametrize("kernel", CHOICES["kernel"])
@pytest.mark.parametrize(("features", "lag"), [("raw", 10), ("kernel", 5)])
def test_every_variant_learns_cuts(kernel, features, lag, samples, unseen, tmp_path):
    fitted = fit([(samples, list(map(Transition.cut, CUTS)))], Settings(kernel, features, lag))
    (tmp_path / "weights").write_bytes(fitted)
    found = Kernel(tmp_path / "weights").detect(unseen).transitions
    assert found == list(map(Transition.cut, (60, 140, 230)))


def test_the_command_fits_weights_that_the_detector_option_takes(cli, labelled, film, tmp_path):
    out = tmp_path / "my cuts.safetensors"
    cli("fit-kernel", *labelled, "--out", out, "--lag", 5, "--kappa", 4)
    assert Kernel(out).settings == Settings(lag=5, kappa=4)
    shots = scenecol.detect_shots(film, f"kernel:{out}").shots
    assert [shot.start_frame for shot in shots] == [0, 60, 140, 230]
    assert "shot list" in cli("fit-kernel", film, "--out", out, status=2).stderr


def test_weights_are_replaced_only_by_force(labelled, tmp_path):
    out = tmp_path / "mine.safetensors"
    out.write_text("older")
    with pytest.raises(OutputError, match="--force"):
        scenecol.fit_kernel([labelled], out)
    assert out.read_text() == "older"
    scenecol.fit_kernel([labelled], out, force=True)
    assert Kernel(out).settings == Settings()


def test_a_film_is_never_the_output(labelled):
    with pytest.raises(UsageError, match="safetensors"):
        scenecol.fit_kernel([labelled], labelled[0], force=True)


@pytest.mark.parametrize("setting", [{"kernel": "rbf"}, {"lag": 7}, {"kappa": 12}])
def test_a_wrong_setting_is_named(setting, labelled, tmp_path):
    with pytest.raises(UsageError, match=f"--{next(iter(setting))} cannot be"):
        scenecol.fit_kernel([labelled], tmp_path / "mine.safetensors", **setting)


def test_too_few_labels_are_refused(film, tmp_path):
    (tmp_path / "shots.txt").write_text("0 59\n60 139\n140 229\n230 299\n")
    with pytest.raises(ModelError, match="3 cuts"):
        scenecol.fit_kernel([(film, tmp_path / "shots.txt")], tmp_path / "mine.safetensors")
    assert not (tmp_path / "mine.safetensors").exists()


def test_other_files_are_no_weights(film, tmp_path):
    tensors, odd = load_file(WEIGHTS["kernel"]), tmp_path / "odd.safetensors"
    record = {"format": "scenecol.kernel", "version": 1, "settings": {"lag": 5}}
    save_file(tensors, odd, {"record": json.dumps(record)})
    for path in (film, WEIGHTS["learned"], odd):
        with pytest.raises(ModelError, match="fit-kernel"):
            Kernel(path)
    save_file(tensors, odd, {"record": json.dumps(record | {"version": 2})})
    with pytest.raises(FormatError, match="Upgrade"):
        Kernel(odd)
