"""Every method of the papers, on films whose transitions are known."""

import numpy as np
import pytest

from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.pipeline.scan import find_shots
from scenecol.shots.classic.review import Classic, review
from scenecol.shots.classic.samples import Samples
from scenecol.shots.detector import DEFAULT_DETECTOR, DETECTORS, load_detector
from scenecol.shots.scoring import Tally, score
from scenecol.timeline.values import Transition
from tests.films import pan, write_film

every_method = pytest.mark.parametrize("name", [n for n in DETECTORS if n != DEFAULT_DETECTOR])
WIDTH, HEIGHT = 128, 72
MIXES = [
    Transition("dissolve", 80, 96),
    Transition("fade", 176, 200),
    Transition("wipe", 280, 296),
]


def shot(seed, frames):
    return np.array(list(pan(seed, frames, WIDTH, HEIGHT)), np.float32)


def scan(path, pictures, rate=25):
    write_film(path, np.uint8(np.clip(pictures, 0, 255)), rate=rate)
    return Reel.scan(Film.open(path), Classic.density, Classic.size)


def found_by(name, reel):
    return load_detector(name).detect(reel).transitions


def with_mixes(shots):
    """Join four shots of equal length by MIXES."""
    pictures, *later_shots = shots
    for mix, new in zip(MIXES, later_shots, strict=True):
        count = mix.end_frame - mix.start_frame
        share = ((np.arange(len(new)) - mix.start_frame + 1) / (count + 1)).clip(0, 1)
        share = share[:, None, None, None]
        if mix.kind == "wipe":
            share = np.arange(WIDTH)[:, None] < share * WIDTH
        if mix.kind == "fade":
            pictures = pictures * (1 - 2 * share).clip(0) + new * (2 * share - 1).clip(0)
        else:
            pictures = pictures * (1 - share) + new * share
    return pictures


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    pans = (shot(seed, 376) for seed in range(1, 5))
    return scan(tmp_path_factory.mktemp("mixed") / "film.mkv", with_mixes(pans))


@pytest.fixture(scope="module", params=[12, 25, 60])
def dark_and_barred(request, tmp_path_factory):
    """Cuts after 2, 4 and 6 seconds and a frame; at 60 fps they fall between samples."""
    rate = request.param
    pictures = np.concatenate([shot(seed, 2 * rate + (seed == 0)) for seed in range(4)])
    pictures[2 * rate + 1 : 6 * rate + 1] *= 0.3
    pictures[:, :8] = pictures[:, -8:] = 0
    return scan(tmp_path_factory.mktemp("cuts") / "film.mkv", pictures, rate)


@pytest.fixture(scope="module")
def flashing(tmp_path_factory):
    pictures = shot(5, 150)
    pictures[40] += 90
    pictures[90:92] *= 1.8
    return scan(tmp_path_factory.mktemp("flash") / "film.mkv", pictures)


@every_method
def test_cuts_are_exact_at_any_rate_and_in_the_dark(name, dark_and_barred):
    rate = round(dark_and_barred.film.video.frame_rate)
    assert found_by(name, dark_and_barred) == [Transition.cut(s * rate + 1) for s in (2, 4, 6)]


def assert_are_mixes(found, required):
    """Each that was found is one of MIXES, none comes twice, and the required kinds are there."""
    middles = {mix.kind: mix.middle_frame for mix in MIXES}
    kinds = [transition.kind for transition in found]
    assert len(kinds) == len(set(kinds))
    assert set(required) <= set(kinds) <= set(middles)
    for transition in found:
        assert abs(transition.middle_frame - middles[transition.kind]) <= 4


@every_method
def test_each_gradual_transition_is_found_once_with_its_kind(name, mixed):
    # This scenery is so full of edges that two shots share many by chance, and `edge` may miss.
    required = ["fade"] if name == "edge" else ["dissolve", "fade", "wipe"]
    assert_are_mixes(found_by(name, mixed), required)


def test_edge_finds_a_dissolve_and_a_wipe_where_edges_are_fewer(tmp_path):
    def close_up(seed):
        wide = pan(seed, 376, 2 * WIDTH, 2 * HEIGHT)
        return np.float32([picture[:HEIGHT, :WIDTH] for picture in wide])

    reel = scan(tmp_path / "film.mkv", with_mixes(map(close_up, range(1, 5))))
    assert_are_mixes(found_by("edge", reel), ["dissolve", "wipe"])


@every_method
def test_a_flash_is_no_cut(name, flashing):
    assert found_by(name, flashing) == []


@every_method
@pytest.mark.parametrize("frames", [1, 2, 30])
def test_a_short_black_film_is_one_shot(name, frames, tmp_path):
    reel = scan(tmp_path / "black.mkv", np.zeros((frames, HEIGHT, WIDTH, 3)))
    detection = load_detector(name).detect(reel)
    assert detection.transitions == []
    assert len(detection.signal) == len(detection.frames) == frames - 1
    assert np.isfinite(detection.signal).all()


def test_a_loose_span_is_trimmed_to_its_dissolve(mixed):
    kind, before, after = review(Samples(mixed), 74, 101)
    assert kind == "dissolve"
    assert (before, after) == pytest.approx((79, 96), abs=2)


@pytest.fixture(scope="module")
def human_labelled(data):
    examples = []
    for video in sorted(data.glob("footage/nccu-*.mp4")):
        film = Film.open(video)
        truth = read_transitions(video.with_suffix(".shots.txt"), film.clock)
        examples.append((Reel.scan(film, Classic.density, Classic.size), truth))
    return examples


@every_method
def test_f1_on_human_labels(name, human_labelled):
    tallies = [score(truth, found_by(name, reel))["all"] for reel, truth in human_labelled]
    assert sum(tallies, Tally()).f1 >= (0.80 if name == "kernel" else 0.65)


@every_method
def test_the_pipeline_takes_it_by_name(name, film):
    result, detection = find_shots(film, name)
    assert [shot.start_frame for shot in result.shots] == [0, 60, 140, 230]
    assert len(detection.signal) == len(detection.frames)
