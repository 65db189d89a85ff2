import os
import shutil

import pytest

from scenecol import detect_shots, segment
from scenecol.pipeline import scan
from scenecol.support import fingerprints
from tests.films import film_of_shots
from tests.libraries import edit_between_samples, large_film, settled


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENECOL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def passes(monkeypatch):
    """The films that were decoded."""
    seen, find_shots = [], scan.find_shots
    monkeypatch.setattr(scan, "find_shots", lambda *a: seen.append(a[0]) or find_shots(*a))
    return seen


def test_a_moved_film_is_not_decoded_again(film, cache, passes, tmp_path):
    first, moved = detect_shots(film), shutil.copy(film, tmp_path / "moved.mkv")
    again = detect_shots(moved)
    assert passes == [film] and again.shots == first.shots and again.source == moved


def test_another_detector_has_its_own_result(film, cache, passes):
    detect_shots(film), detect_shots(film, "histogram")
    assert len(passes) == 2


def test_a_film_that_changed_is_decoded_again_even_with_its_old_date(cache, tmp_path):
    path = film_of_shots(tmp_path / "film.mkv", (30, 40))
    before = path.stat()
    assert detect_shots(path).shots[1].start_frame == 30
    film_of_shots(path, (40, 30))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert detect_shots(path).shots[1].start_frame == 40


def test_without_the_cache_nothing_is_read_or_written(film, cache, passes):
    detect_shots(film, cache=False), segment(film, cache=False)
    assert not cache.exists()
    detect_shots(film), detect_shots(film, cache=False)
    assert len(passes) == 3


@pytest.mark.parametrize("damage", [b"", b"\xff\x00{", b"[]", b'{"format": "other"}'])
def test_a_corrupt_cache_is_mended(film, cache, passes, damage):
    expected = detect_shots(film)
    [entry] = cache.rglob("*.json")
    entry.write_bytes(damage)
    assert detect_shots(film) == detect_shots(film) == expected
    assert len(passes) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(film, cache):
    cache.write_text("A file stops even root from making the folder.")
    assert len(detect_shots(film).shots) == 4


def test_a_warning_survives_the_cache(film, cache, passes, tmp_path):
    short = tmp_path / "short.mkv"
    short.write_bytes(film.read_bytes()[: film.stat().st_size // 2])
    first, again = detect_shots(short), detect_shots(short)
    assert len(passes) == 1 and again.warnings == first.warnings
    assert "to 00:00:12" in again.warnings[-1] or "to 0:12" in again.warnings[-1]


def test_an_edit_that_keeps_size_dates_and_samples_is_noticed(cache, passes, tmp_path):
    path = settled(large_film(tmp_path / "large.y4m"))
    detect_shots(path), detect_shots(path)
    assert len(passes) == 1
    detect_shots(settled(edit_between_samples(path)))
    assert len(passes) == 2


def test_an_untouched_film_is_not_read_whole(film, cache, monkeypatch):
    expected = detect_shots(settled(film))
    monkeypatch.delattr(fingerprints, "fingerprint")
    assert detect_shots(film) == expected


@pytest.mark.parametrize("age_ns", [0, 10**10])
def test_a_fresh_or_coarse_change_time_proves_nothing(film, monkeypatch, age_ns):
    """A second edit may follow within one tick, and FAT keeps no change time at all."""
    now = 2 * 10**18 + 1
    changed = now - age_ns - bool(age_ns)
    state = fingerprints.file_state(film)._replace(changed_ns=changed)
    monkeypatch.setattr(fingerprints, "file_state", lambda path: state)
    monkeypatch.setattr(fingerprints.time, "time_ns", lambda: now)
    assert fingerprints.stamp(film) is None
