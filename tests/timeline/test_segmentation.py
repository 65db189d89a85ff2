import json
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecol.errors import FormatError
from scenecol.timeline import records
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Transition, VideoFormat, tile_shots

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "result-v1.json"


@st.composite
def segmentations(draw):
    times = np.cumsum([0, *draw(st.lists(st.floats(0.001, 9), min_size=1, max_size=80))])
    spans = draw(st.lists(st.tuples(st.integers(0, len(times)), st.integers(0, 9))))
    found = [Transition("wipe" if n else "cut", start, start + n) for start, n in spans]
    shots = tile_shots(found, times)
    scores = tuple(draw(st.floats(0, 1)) for _ in shots[1:])
    result = Segmentation(Path("é.mkv"), VideoFormat(Fraction(24000, 1001)), shots, scores)
    return result.select(Selection(count=draw(st.none() | st.integers(1, 9)))), times


@given(segmentations())
def test_shots_and_scenes_tile_the_film(drawn):
    result, times = drawn
    for parts in (result.shots, result.scenes):
        assert (parts[0].start, parts[-1].end) == (0, pytest.approx(times[-1], abs=1e-6))
        assert all(before.end == after.start for before, after in pairwise(parts))
        assert all(part.duration > 0 for part in parts)
    frames = [n for shot in result.shots for n in range(shot.start_frame, shot.end_frame)]
    assert frames == list(range(len(times) - 1))
    members = [n for scene in result.scenes for n in range(scene.first_shot, scene.last_shot + 1)]
    assert members == list(range(len(result.shots)))


@given(segmentations())
def test_a_result_survives_json(drawn):
    text = json.dumps(records.to_record(drawn[0]))
    assert records.from_record(json.loads(text), "x") == drawn[0]


def test_a_result_of_version_1_opens():
    result = records.from_record(json.loads(VERSION_1.read_text()), VERSION_1)
    assert [shot.start_frame for shot in result.shots] == [0, 60, 140]
    assert result.shots[1].transition == Transition("dissolve", 54, 66)
    assert result.scores == (0.12, 0.91) and result.video.frame_rate == 25
    assert [(s.start, s.title) for s in result.scenes] == [(0, "Harbour"), (5.6, "Scene 2")]


def test_a_newer_result_is_refused():
    with pytest.raises(FormatError, match=r"x\.json: has format version 2.*Upgrade"):
        records.from_record(json.loads(VERSION_1.read_text()) | {"version": 2}, "x.json")


@given(st.data())
def test_a_mutated_result_opens_or_raises_our_error(data):
    record = node = json.loads(VERSION_1.read_text())
    while isinstance(node, dict | list) and node and (node is record or data.draw(st.booleans())):
        keys = list(node) if isinstance(node, dict) else range(len(node))
        parent, key = node, data.draw(st.sampled_from(keys))
        node = parent[key]
    parent[key] = data.draw(st.sampled_from([None, -1, 0, 1e999, np.nan, "x", [], {}, [[]], True]))
    with suppress(FormatError):
        result = records.from_record(record, "x")
        assert all(before.end == after.start for before, after in pairwise(result.shots))
