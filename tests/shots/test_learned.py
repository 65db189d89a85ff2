import importlib
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from scenecol import detect_shots
from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots import learned
from scenecol.shots.detector import WEIGHTS
from scenecol.shots.scoring import Tally, score
from scenecol.timeline.values import Transition
from tests.films import film_of_shots, pan, write_film

WIDTH, HEIGHT = 160, 90


def shot(seed, frames):
    return np.array(list(pan(seed, frames, WIDTH, HEIGHT)), np.float32)


def transitions(tmp_path, *pieces, rate=25):
    pictures = (picture.clip(0, 255).astype(np.uint8) for picture in chain(*pieces))
    return detect_shots(write_film(tmp_path / "edit.mkv", pictures, rate=rate)).transitions


def fade(tone):
    return lambda old, new, s: (
        tone + np.where(s < 0.5, old - tone, new - tone) * (2.4 * np.abs(s - 0.5) - 0.2).clip(0)
    )


Y, X = np.mgrid[0 : 1 : HEIGHT * 1j, 0 : 1 : WIDTH * 1j][..., None]
MIXES = {
    "dissolve": lambda old, new, share: old * (1 - share) + new * share,
    "fade black": fade(0),
    "fade white": fade(255),
    "wipe across": lambda old, new, share: np.where(share > X, new, old),
    "wipe round": lambda old, new, s: np.where(np.hypot(X - 0.5, Y - 0.5) < 0.71 * s, new, old),
}


@pytest.mark.parametrize(
    ("name", "seconds", "rate"),
    [("dissolve", seconds, 25) for seconds in (0.08, 0.4, 2)]
    + [("dissolve", 1, rate) for rate in (12, 30, 60)]
    + [(name, 1.2, 25) for name in MIXES],
)
def test_a_gradual_transition_has_its_kind_and_extent(tmp_path, name, seconds, rate):
    body, length = 2 * rate, round(seconds * rate)
    old, new = shot(1, body + length), shot(2, length + body)
    share = np.linspace(0, 1, length + 2)[1:-1, None, None, None]
    mixed = MIXES[name](old[body:], new[:length], share)
    [found] = transitions(tmp_path, old[:body], mixed, new[length:], rate=rate)
    assert found.kind == name.split()[0]
    extent = [found.start_frame, found.end_frame]
    assert extent == pytest.approx([body, body + length], abs=max(1, length / 4))


@pytest.mark.parametrize("rate", [12, 24, 30, 50, 60])
def test_cuts_are_exact_at_any_frame_rate(tmp_path, rate):
    lengths = [2 * rate + 1, rate // 2, rate + 2, rate]
    found = transitions(tmp_path, *map(shot, range(4), lengths), rate=rate)
    assert found == [Transition.cut(frame) for frame in np.cumsum(lengths[:-1])]


def test_a_jump_cut_and_a_cut_in_the_dark_are_found(tmp_path):
    take = shot(3, 200)
    found = transitions(tmp_path, take[:50], take[150:], shot(4, 50) / 6, shot(5, 50) / 6)
    assert found == [Transition.cut(frame) for frame in (50, 100, 150)]


def test_flashes_captions_fast_pans_and_repeated_frames_are_no_cuts(tmp_path):
    take = shot(6, 1200)
    take[40:42] += 120
    take[80:130, 70:84, 20:140] = 255
    repeated = take[150:250:4].repeat(4, axis=0)
    assert transitions(tmp_path, take[:150], repeated, take[250::12]) == []


def test_a_slow_fade_with_a_long_pause_is_one_transition(tmp_path):
    light = np.linspace(1, 0, 30)[:, None, None, None] ** 2
    old, new = shot(8, 80), shot(9, 80)
    pieces = old[:50], old[50:] * light, 0 * old[:50], new[:30] * light[::-1], new[30:]
    [found] = transitions(tmp_path, *pieces)
    assert found.kind == "fade"
    assert [found.start_frame, found.end_frame] == pytest.approx([50, 160], abs=8)


def test_fades_at_the_ends_of_a_film_are_no_transitions(tmp_path):
    light = np.minimum(np.arange(150) - 10, 139 - np.arange(150)).clip(0, 20) / 20
    assert transitions(tmp_path, shot(7, 150) * light[:, None, None, None]) == []


class EveryFrame(learned.Learned):
    density = "every"


@pytest.mark.parametrize("frames", ["bframes=3", "bframes=8:b-adapt=0", "bframes=3:b-pyramid=none"])
def test_sparse_decoding_is_exact_where_no_sync_frame_marks_a_cut(tmp_path, frames):
    lengths = np.random.default_rng(0).integers(9, 40, 25)
    options = {"x264-params": f"scenecut=0:keyint=120:{frames}"}
    path = film_of_shots(tmp_path / "a.mkv", lengths, sound=False, options=options)
    expected = [Transition.cut(frame) for frame in np.cumsum(lengths[:-1])]
    assert (
        detect_shots(path).transitions == detect_shots(path, EveryFrame()).transitions == expected
    )
    assert len(Reel.scan(Film.open(path), "sparse", (8, 8)).frames) < 0.8 * lengths.sum()


def test_the_result_does_not_depend_on_threads_or_blocks(film, monkeypatch):
    def signal():
        return learned.Learned().detect(Reel.scan(Film.open(film), "sparse", (48, 32))).signal

    expected = signal()
    monkeypatch.setenv("SCENECOL_THREADS", "5")
    monkeypatch.setattr(learned, "NETWORK_BLOCK", 50)
    monkeypatch.setattr(learned, "FEATURE_BLOCK", 20)
    # Most of the signal is near 0, where only a relative tolerance shows a difference.
    assert signal() == pytest.approx(expected, rel=0.02)


def test_the_numpy_network_is_the_trained_one(monkeypatch):
    import torch

    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    weights = {name: members[0] for name, members in load_file(WEIGHTS["learned"]).items()}
    inputs = np.random.default_rng(0).normal(weights["mean"], 1, (99, len(weights["mean"])))
    trainable = importlib.import_module("train_detector").Network(torch.tensor(inputs).float())
    trainable.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    expected = trainable(torch.tensor(inputs[None]).float())[0].detach().numpy()
    assert learned.network(weights, np.float32(inputs)) == pytest.approx(expected, abs=1e-3)


def test_f1_on_the_human_labelled_videos(data):
    total = Tally()
    for name in ("nccu-news", "nccu-ngc"):
        video = data / "footage" / f"{name}.mp4"
        truth = read_transitions(video.with_suffix(".shots.txt"), Film.open(video).clock)
        total += score(truth, detect_shots(video).transitions)["all"]
    assert total.f1 >= 0.88
