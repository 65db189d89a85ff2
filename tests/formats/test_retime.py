from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecol.formats.outputs import save
from scenecol.formats.reading import read_list, read_transitions
from scenecol.formats.retime import retime
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.records import from_record, to_record
from scenecol.timeline.values import Transition, tile_shots
from tests.formats.samples import FILM_RATE, NTSC_RATE, scenes_at, shots_at

CLOCK = FrameClock.of(shots_at())  # 12 seconds at 25 fps


@pytest.mark.parametrize("format", ["json", "csv", "scenedetect"])
def test_a_proxy_s_result_lands_on_the_film_s_frames(format, tmp_path):
    save(scenes_at([24, 56], frames=120, rate=10), f"{format}:{tmp_path / 'list'}")
    assert read_transitions(tmp_path / "list", CLOCK) == [Transition.cut(60), Transition.cut(140)]


def test_scenes_keep_their_times_titles_and_scores(tmp_path):
    proxy = scenes_at([120, 280], ["A", "B", "C"], frames=600, rate=50, scores=(0.9, 0.8))
    save(proxy, f"json:{tmp_path / 'list'}")
    result = read_list(tmp_path / "list", CLOCK)
    assert result == scenes_at([60, 140], ["A", "B", "C"], scores=(0.9, 0.8))


def test_a_dissolve_keeps_its_length_in_seconds():
    proxy = shots_at(frames=600, rate=50)
    shots = tile_shots([Transition("dissolve", 100, 140)], FrameClock.of(proxy).times)
    assert retime(replace(proxy, shots=shots), CLOCK).transitions == [
        Transition("dissolve", 50, 70)
    ]


def test_cuts_that_fall_on_one_frame_become_one():
    proxy = scenes_at([240, 241], ["A", "B", "C"], frames=1200, rate=100, scores=(0.6, 0.9))
    assert retime(proxy, CLOCK) == scenes_at([60], ["A", "C"], scores=(0.9,))


def test_the_same_frames_at_another_speed_keep_their_numbers():
    film = FrameClock.of(shots_at(frames=12_000, rate=FILM_RATE))
    result = retime(shots_at([11_000], frames=12_000, rate=24), film)
    assert (result.shots[1].start_frame, result.shots[1].start) == (11_000, film.seconds(11_000))


@settings(derandomize=True)
@given(
    rate=st.sampled_from([5, 12, NTSC_RATE, 120]),
    shares=st.sets(st.floats(0, 1), min_size=1, max_size=8),
)
def test_each_cut_stays_within_half_a_frame(rate, shares):
    frames = round(12 * Fraction(rate))
    cuts = sorted({1 + int(share * (frames - 2)) for share in shares})
    proxy = scenes_at(cuts, frames=frames, rate=rate, scores=(0.5,) * len(cuts))
    result = retime(proxy, CLOCK)
    assert from_record(to_record(result), "result") == result
    edges = [shot.start for shot in result.shots] + [12]
    assert all(min(abs(shot.start - edge) for edge in edges) < 0.0201 for shot in proxy.shots)
