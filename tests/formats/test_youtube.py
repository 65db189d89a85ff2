import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scenecol.formats import youtube
from scenecol.formats.export import Export
from scenecol.formats.outputs import plan, save
from scenecol.timeline.selection import Selection
from scenecol.timeline.timecode import parse_time
from tests.formats.samples import FILM_RATE, long_film, scenes_at, shots_at

# The strongest cuts, at 12 s and 20 s, are too close for YouTube.
CROWDED = shots_at([120, 200, 240, 400], 520, rate=10, scores=(0.9, 0.8, 0.2, 0.7))


def listed(segmentation):
    return youtube.render(Export(segmentation))


def times(text):
    return [parse_time(re.fullmatch(r"([\d:]+) [^<>]+", line)[1]) for line in text.splitlines()]


def test_the_lines_obey_youtubes_rules():
    result = long_film(FILM_RATE)
    lines = listed(result).splitlines()
    assert times(listed(result)) == [round(scene.start) for scene in result.scenes]
    assert lines[0].startswith("0:00 ") and lines[-1].startswith("1:")


def test_short_chapters_are_merged_after_rounding(caplog):
    result = scenes_at([94, 300, 330, 600, 940], list("ABCDEF"), frames=1000, rate=10)
    assert listed(result) == "0:00 A\n0:33 D\n1:00 E\n"
    listed(scenes_at())
    assert "needs 3 chapters" in caplog.text


def test_default_titles_are_numbered_again_and_others_stay():
    cuts, film = [50, 200, 400, 600], {"frames": 800, "rate": 10}
    assert listed(shots_at(cuts, **film)) == "0:00 Shot 1\n0:20 Shot 2\n0:40 Shot 3\n1:00 Shot 4\n"
    titles = ["Scene 1", "Scene 2", "Scene 3", "Scene 27", "Act 5"]
    expected = "0:00 Scene 1\n0:20 Scene 2\n0:40 Scene 27\n1:00 Act 5\n"
    assert listed(scenes_at(cuts, titles, **film)) == expected


def test_a_saved_list_has_the_count_that_was_asked_for(tmp_path):
    result = CROWDED.select(Selection(count=4))
    assert [scene.start for scene in result.scenes] == [0, 12, 20, 40]
    save(result, f"youtube:{tmp_path / 'list'}")
    expected = "0:00 Scene 1\n0:12 Scene 2\n0:24 Scene 3\n0:40 Scene 4\n"
    assert (tmp_path / "list").read_text() == expected


def test_scenes_that_were_given_titles_are_not_chosen_again():
    result = CROWDED.select(Selection(count=4))
    titled = tuple(replace(s, title=t) for s, t in zip(result.scenes, "ABCD", strict=True))
    assert listed(replace(result, scenes=titled)) == "0:00 A\n0:20 C\n0:40 D\n"


def test_other_outputs_keep_a_count_that_youtube_has_no_room_for(caplog):
    result = CROWDED.select(Selection(count=5))
    assert youtube.shared_scenes(result) == result
    assert times(listed(result)) == [0, 12, 24, 40]
    assert "merged 1 of 5 chapters" in caplog.text


@given(
    st.lists(st.tuples(st.integers(1, 150), st.floats(0, 1)), min_size=2, max_size=30),
    st.integers(1, 12),
)
def test_a_count_is_met_whenever_the_film_has_room(shots, count):
    lengths, scores = zip(*shots, strict=True)
    *cuts, frames = np.cumsum(lengths).tolist()
    film = shots_at(cuts, frames, rate=10, scores=scores[1:])
    end, earliest = frames // 10, [0]
    for start in (round(shot.start) for shot in film.shots):
        if min(start - earliest[-1], end - start) >= 10:
            earliest.append(start)
    found = times(listed(film.select(Selection(count=count))))
    assert len(found) == min(count, len(earliest))
    assert len(found) == 1 or min(b - a for a, b in pairwise([*found, end])) >= 10


def test_outputs_that_are_written_with_the_list_agree_with_it(tmp_path):
    specs = [f"youtube:{tmp_path / 'list'}", str(tmp_path / "result.json")]
    [job] = plan(specs, [(CROWDED.source, CROWDED.source)])
    job.write(CROWDED.select(Selection(count=4)))
    scenes = json.loads((tmp_path / "result.json").read_text())["scenes"]
    assert [scene["start"] for scene in scenes] == [0, 12, 24, 40]
