"""Rewrite an MP4's `moov` box with new chapters, and put their titles right after it."""

from collections.abc import Sequence
from struct import Struct

from scenecol.media.structure import boxes, mp4
from scenecol.media.structure.boxes import box, find, join, split, without
from scenecol.media.structure.parts import Bytes, Malformed
from scenecol.media.write.splice import mp4_chapters, mp4_positions
from scenecol.media.write.splice.edits import CannotSplice, Edit
from scenecol.timeline.values import Chapter

TRACK_ID_BYTES = 4
# A `trex` box holds the defaults for one track's fragments.
TREX = Struct(">4xII12x")  # track ID, sample description
TREX_TRACK_ID = slice(4, 8)


def chapter_edits(data: Bytes, chapters: Sequence[Chapter]) -> list[Edit]:
    moov = mp4.movie(data)
    old_movie = moov.content(data)
    if mp4_positions.locates_items(data):
        raise CannotSplice
    titles = box(b"mdat", *mp4_chapters.text_samples(chapters))
    # The new box states positions that depend on its own length, so it is made twice.
    titles_at = moov.start + len(_new_movie(old_movie, chapters, samples_at=0))
    distance = titles_at + len(titles) - moov.stop
    moved_movie = mp4_positions.with_moved_chunks(old_movie, moov.stop, distance)
    new_movie = _new_movie(moved_movie, chapters, samples_at=titles_at + boxes.HEADER.size)
    edits = [Edit(moov.start, moov.stop, new_movie + titles)]
    if mp4.is_fragmented(data):
        edits += mp4_positions.fragment_edits(data, moov, distance, _chapter_track_ids(old_movie))
    return edits


def _new_movie(old_movie: bytes, chapters: Sequence[Chapter], samples_at: int) -> bytes:
    """A `moov` box with the old one's content, but with new chapters in place of the old."""
    removed_ids = _chapter_track_ids(old_movie)
    old_ids = [int.from_bytes(_track_id(track)) for track in _tracks(old_movie)]
    new_id = max(old_ids, default=0) + 1
    kept, fragment_defaults = [], []
    user_data = b""
    for kind, content in split(old_movie):
        if kind == b"udta":
            user_data += content
        elif kind == b"mvhd":  # Its last field is the next free track ID.
            next_id = (new_id + 1).to_bytes(TRACK_ID_BYTES)
            kept.append((kind, content[:-TRACK_ID_BYTES] + next_id))
        elif kind == b"mvex":
            fragment_defaults.append((kind, _with_defaults_for(content, new_id, removed_ids)))
        elif kind != b"trak":
            kept.append((kind, content))
        elif _track_id(content) not in removed_ids:
            kept.append((kind, _with_chapter_reference(content, new_id)))
    ticks_per_second = int.from_bytes(_field_after_dates(find(old_movie, b"mvhd")))
    return box(
        b"moov",
        join(kept),
        mp4_chapters.text_track(chapters, new_id, samples_at, ticks_per_second),
        join(fragment_defaults),
        box(b"udta", _with_nero_list(user_data, chapters)),
    )


def _chapter_track_ids(movie: bytes) -> set[bytes]:
    """A reference goes stale when tracks are renumbered, so one to a sound track is ignored."""
    tracks = _tracks(movie)
    listed = b"".join(find(track, b"tref", b"chap") for track in tracks)
    referred_to = {listed[at : at + TRACK_ID_BYTES] for at in range(0, len(listed), TRACK_ID_BYTES)}
    sounds = {
        _track_id(track) for track in tracks if mp4.handler(find(track, b"mdia")) == mp4.SOUND
    }
    return referred_to - sounds


def _with_chapter_reference(track: bytes, chapter_track_id: int) -> bytes:
    references = without(find(track, b"tref"), b"chap")
    if mp4.handler(find(track, b"mdia")) in (mp4.PICTURE, mp4.SOUND):
        references += box(b"chap", chapter_track_id.to_bytes(TRACK_ID_BYTES))
    children = split(without(track, b"tref"))
    if references:
        children.insert(1, (b"tref", references))  # The track's header comes first.
    return join(children)


def _with_defaults_for(mvex: bytes, track_id: int, removed_ids: set[bytes]) -> bytes:
    """Each track of a fragmented file needs a `trex` box, even if it is in no fragment."""
    kept = [
        (kind, content)
        for kind, content in split(mvex)
        if kind != b"trex" or content[TREX_TRACK_ID] not in removed_ids
    ]
    return join(kept) + box(b"trex", TREX.pack(track_id, 1))


def _with_nero_list(user_data: bytes, chapters: Sequence[Chapter]) -> bytes:
    try:
        return without(user_data, b"chpl") + mp4_chapters.nero_list(chapters)
    except Malformed:  # Some cameras keep bare bytes here, after which no box would be found.
        return user_data


def _tracks(movie: bytes) -> list[bytes]:
    return [content for kind, content in split(movie) if kind == b"trak"]


def _track_id(track: bytes) -> bytes:
    return _field_after_dates(find(track, b"tkhd"))


def _field_after_dates(header: bytes) -> bytes:
    """After its flags and two dates, `tkhd` has the track's ID, and `mvhd` the ticks a second."""
    start = boxes.FLAGS.stop + 2 * boxes.time_bytes(header)
    return header[start : start + 4]
