"""Long films work. What they cost is measured in docs/benchmarks.md."""

import tracemalloc

from scenecol import detect_shots, segment
from tests.films import film_of_shots, pan, write_film


def test_two_hours_without_a_cut_are_one_scene(tmp_path):
    pictures = pan(0, 7200, 64, 36)
    result = segment(write_film(tmp_path / "take.mkv", pictures, rate=1))
    assert (len(result.shots), len(result.scenes), result.duration) == (1, 1, 7200)


def test_pictures_do_not_pile_up_in_memory(ffmpeg, tmp_path, monkeypatch):
    monkeypatch.setenv("SCENECOL_THREADS", "1")
    monkeypatch.setattr("scenecol.shots.learned.NETWORK_BLOCK", 500)
    piece, peaks = film_of_shots(tmp_path / "piece.mkv", sound=False), []
    for times in (4, 24):
        film = ffmpeg("-stream_loop", times - 1, "-i", piece, "-c", "copy", tmp_path / "long.mkv")
        tracemalloc.start()
        assert len(detect_shots(film, cache=False).shots) == 4 * times
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / (20 * 300) < 500  # Bytes a frame; a thumbnail has 4,608.
