"""What a library knows a film by: its coded pictures, whichever file holds them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from scenecol.errors import LibraryError
from scenecol.library import layout
from scenecol.support import fingerprints
from scenecol.support.fingerprints import digest_of

if TYPE_CHECKING:
    from scenecol.media.film import Film


@dataclass(frozen=True)
class Content:
    """Digests of what a file holds. Tags and chapters change none of them.

    Attributes:
        pictures: the coded pictures, which make the film what it is.
        display: their size, rotation and colours, which shape the keyframes.
        clock: when each picture is shown.
        sound: the sound and its tracks.
    """

    pictures: str
    display: str = ""
    clock: str = ""
    sound: str = ""


@dataclass(frozen=True)
class Reading:
    """What a file held when it was read.

    Attributes:
        stamp: changes with any edit of the file. It is None if the file system cannot promise that.
        samples: the file's sampled fingerprint, which release 0.1 used as a film's id.
    """

    content: Content
    stamp: str | None
    samples: str


def read_film(path: Path) -> tuple["Film", Reading]:
    """Read and hash a file's packets, without decoding them."""
    from scenecol.media.film import Film

    stamp = fingerprints.stamp(path) if path.is_file() else None
    film = Film.open(path, digest=True)
    video = film.video
    digests = film.packets.digests
    assert digests is not None
    sound_tracks = [asdict(track) for track in video.sound or ()]
    content = Content(
        digest_of(digests.pictures.digest(), film.frame_count),
        digest_of(video.width, video.height, film.quarter_turns, digests.colours),
        digest_of(film.times.tobytes(), str(video.frame_rate), video.timecode, film.early_end),
        digest_of(digests.sound.digest(), sound_tracks),
    )
    return film, Reading(content, stamp, fingerprints.sampled_fingerprint(path))


@dataclass(frozen=True)
class Identity:
    """How a stored film is recognised.

    Attributes:
        content: what the stored shots, keyframes and sound were made from. It is None for a film
            that was imported, or that release 0.1 stored and no file has been matched to since.
        readings: by path, the files in which the film was found.
        former_ids: other ids of the same film, as splits and models may hold them.
        related_ids: other edits of the same footage, which share its split.
    """

    content: Content | None = None
    readings: dict[str, Reading] = field(default_factory=dict)
    former_ids: tuple[str, ...] = ()
    related_ids: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        """A missing or damaged file leaves the film unidentified, until ingest matches it."""
        try:
            record = layout.read_record(folder / layout.IDENTITY)
            readings = {
                path: Reading(Content(**fields["content"]), fields["stamp"], fields["samples"])
                for path, fields in record["readings"].items()
            }
            return cls(
                content=Content(**record["content"]) if record["content"] else None,
                readings=readings,
                former_ids=tuple(map(str, record["former_ids"])),
                related_ids=tuple(map(str, record["related_ids"])),
            )
        except (LibraryError, KeyError, TypeError, AttributeError):
            return cls()

    def write(self, folder: Path) -> None:
        layout.write_record(folder / layout.IDENTITY, asdict(self))

    @property
    def pictures(self) -> str | None:
        return self.content.pictures if self.content else None

    def current_reading(self, path: Path) -> Reading | None:
        """Return what the file holds, if it has not changed since it was read."""
        reading = self.readings.get(str(path))
        if reading and reading.stamp and reading.stamp == fingerprints.stamp(path):
            return reading
        return None
