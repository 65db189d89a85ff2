import numpy as np
import pytest

from scenecol import segment
from scenecol.media.reel import Reel
from scenecol.pipeline.scan import scan
from scenecol.shots.quick import Quick
from tests.films import film_of_shots

LENGTHS = [70, 113, 58, 91, 66, 127, 83, 74]
CUTS = np.cumsum(LENGTHS[:-1]).tolist()
ENCODES = {
    "sync frames at cuts": {},
    "a fixed interval": {"options": {"x264-params": "scenecut=0:keyint=50"}},
    "too many sync frames": {"options": {"g": "1"}},
    "too few sync frames": {"options": {"x264-params": "scenecut=0:keyint=infinite"}},
    "short groups": {
        "codec": "mpeg2video",
        "options": {"g": "12", "bf": "2", "sc_threshold": "1e9"},
    },
}


@pytest.fixture(scope="module", params=ENCODES)
def encode(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("quick") / "film.mkv"
    return request.param, film_of_shots(path, LENGTHS, **ENCODES[request.param])


def test_every_scene_starts_on_the_exact_frame(encode):
    result = segment(encode[1], quick=True, count=5)
    starts = [result.shots[scene.first_shot].start_frame for scene in result.scenes[1:]]
    assert len(starts) == 4 and set(starts) <= set(CUTS)
    assert len(result.scores) == len(result.cues.loudness) == len(result.shots) - 1


def test_a_cached_result_serves_only_its_own_selection(tmp_path):
    """Only the cuts that open a scene are checked, so other scenes need a new look at the film."""
    path = film_of_shots(tmp_path / "a.mkv", LENGTHS, **ENCODES["a fixed interval"])
    fresh = {count: segment(path, quick=True, count=count, cache=False) for count in (1, 8)}
    assert fresh[1].shots != fresh[8].shots
    for count in (1, 8, 1, 8):
        assert segment(path, quick=True, count=count) == fresh[count]


def test_little_is_decoded_unless_sync_frames_are_too_few(encode):
    material, reel = scan(encode[1], Quick(), sound=False)
    assert [t.middle_frame for t in material.timeline.transitions] == pytest.approx(CUTS, abs=25)
    share = len(reel.frames) / len(Reel.scan(reel.film, "sparse", (8, 8)).frames)
    if encode[0] == "too few sync frames":
        assert share >= 1
    else:
        assert share < 0.5


def test_a_guess_that_is_no_cut_is_dropped(tmp_path, monkeypatch):
    path = film_of_shots(tmp_path / "a.mkv", [150, 150], **ENCODES["a fixed interval"])
    monkeypatch.setattr("scenecol.shots.quick.BIAS", 99)
    guessed, _ = scan(path, Quick(), sound=False)
    assert len(guessed.timeline.shots) > 2
    result = segment(path, quick=True, count=5, cache=False)
    assert [shot.start_frame for shot in result.shots] == [0, 150]
