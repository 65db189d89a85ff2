import csv
import io
from itertools import chain

import numpy as np
import pytest
from PIL import Image, ImageFilter

from scenecol import summarize_film
from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.media.reel import Reel
from scenecol.summary.frames.candidates import find_candidates
from scenecol.timeline.values import tile_shots
from tests.films import scenery, write_film

RATE = 10
BLACK = np.zeros((108, 192, 3), np.uint8)


def view(seed):
    """Crisp scenery on a tint of its own: to a network, all plain scenery looks much alike."""
    tint = np.array(np.unravel_index(seed, (3, 3, 3))) * 90 + 40
    return (scenery(seed, 192, 108) // 64 * 40 + 0.5 * tint).astype(np.uint8)


def hold(picture, seconds):
    return [picture] * round(seconds * RATE)


def mix(one, other, seconds):
    shares = np.linspace(0, 1, round(seconds * RATE))
    return [((1 - share) * one + share * other).astype(np.uint8) for share in shares]


def shown(frame):
    return Image.open(io.BytesIO(frame.jpeg))


def difference(one, other):
    small = (np.float32(picture.convert("L").resize((64, 36))) for picture in (one, other))
    return np.abs(np.subtract(*small)).mean()


def test_each_view_comes_once_with_no_black_fade_or_dissolve(tmp_path):
    a, b, c = views = view(2), view(6), view(18)
    logo = BLACK.copy()
    logo[4:12, 165:188] = 255
    parts = [hold(logo, 3), mix(BLACK, a, 2), hold(a, 3), mix(a, b, 2), hold(b, 3), hold(a, 3)]
    parts += [hold(c, 3), mix(c, BLACK, 1), hold(BLACK, 2), hold(b, 2)]
    summary = summarize_film(write_film(tmp_path / "a.mp4", chain(*parts), rate=RATE), "expanded")
    errors = [[difference(shown(f), Image.fromarray(v)) for v in views] for f in summary.frames]
    assert sorted(np.argmin(errors, axis=1)) == [0, 1, 2]
    assert np.min(errors, axis=1).max() < 3
    assert {shown(frame).size for frame in summary.frames} == {(192, 108)}


def test_a_dissolve_that_the_detector_missed_gives_no_candidate(tmp_path):
    a, b = view(2), view(6)
    film = Film.open(
        write_film(tmp_path / "a.mp4", hold(a, 3) + mix(a, b, 3) + hold(b, 3), rate=RATE)
    )
    reel = Reel.scan(film, "every", (48, 32), stills=True)
    frames = [still.frame for still in find_candidates(reel, tile_shots([], film.times), 100)]
    assert min(frames) <= 33 and max(frames) >= 57
    assert not any(33 < frame < 57 for frame in frames)


def test_one_long_take_gives_its_different_views(tmp_path):
    wide = Image.fromarray(np.hstack([view(seed) for seed in (2, 6, 18, 24)]))
    pictures = (np.asarray(wide)[:, left : left + 192] for left in range(0, 3 * 192, 3))
    frames = summarize_film(write_film(tmp_path / "a.mp4", pictures, rate=RATE)).frames
    assert len(frames) >= 3
    assert frames[-1].time - frames[0].time > 11


def test_the_sharp_part_of_a_shot_stands_for_it(tmp_path):
    soft = np.asarray(Image.fromarray(view(2)).filter(ImageFilter.BoxBlur(2)))
    pictures = hold(soft, 4) + hold(view(2), 2) + hold(soft, 3)
    [frame] = summarize_film(write_film(tmp_path / "a.mp4", pictures, rate=RATE)).frames
    assert 4 <= frame.time < 6


def test_a_blank_film_has_an_empty_summary_that_says_so(tmp_path):
    summary = summarize_film(write_film(tmp_path / "a.mp4", hold(BLACK, 3), rate=RATE))
    assert not summary.frames
    assert "only blank frames" in summary.warnings[0]


def test_density_bounds_the_count_on_real_footage(data):
    path = data / "footage" / "nccu-ngc.mp4"
    short, medium = (len(summarize_film(path, density).frames) for density in ("short", "medium"))
    assert 12 <= short <= 15 < medium <= 50


CLOCKS = {
    "broadcast.ts": 0,
    "clock_jumps_back.ts": 0,
    "edit_list.mp4": 3,
    "h264_b_frames.avi": 0,
    "variable_rate.mp4": 0,
    "video_starts_late.mkv": -1,
}


@pytest.mark.parametrize(("name", "ahead"), CLOCKS.items())
def test_frames_show_what_a_player_shows_at_their_times(awkward, name, ahead):
    with (awkward / "expected.tsv").open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        [cuts] = (np.float32(row["cuts"].split(",")) for row in rows if row["file"] == name)
    frames, master = summarize_film(awkward / name).frames, Film.open(awkward / "master.mkv")
    assert {frame.shot for frame in frames} == set(range(len(cuts) + 1))
    for frame in frames:
        assert frame.shot == cuts.searchsorted(frame.time + 0.02)
        near = [
            master.clock.frame_at(frame.time + ahead + step) for step in (-0.08, -0.04, 0, 0.04)
        ]
        assert min(difference(shown(frame), true) for _, true in pictures_at(master, near)) < 2


def test_frames_are_upright_with_square_pixels_and_damage_is_told(awkward):
    width, height = shown(summarize_film(awkward / "rotated.mp4").frames[0]).size
    assert height > width
    width, height = shown(summarize_film(awkward / "anamorphic.mkv").frames[0]).size
    assert width / height == pytest.approx(16 / 9, abs=0.01)
    truncated = summarize_film(awkward / "truncated.mkv")
    assert truncated.frames and truncated.warnings
