"""What a library knows a film by: its coded pictures, whichever file holds them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from scenecol.errors import LibraryError
from scenecol.library import parts
from scenecol.support import files, fingerprints

if TYPE_CHECKING:
    from scenecol.media.film import Film

FORMAT = "scenecol.identity"


@dataclass(frozen=True)
class Content:
    """Digests of what a file holds. Tags and chapters change none of them.

    Attributes:
        pictures: the coded pictures, which make the film what it is.
        display: their shape, rotation and colours, which shape the keyframes.
        clock: when each is shown.
        sound: the sound and its tracks.
    """

    pictures: str
    display: str = ""
    clock: str = ""
    sound: str = ""

    @classmethod
    def of(cls, film: "Film") -> Self:
        """`film` must have been opened with `digest`."""
        digests, video, digest_of = film.packets.digests, film.video, fingerprints.digest_of
        assert digests is not None
        return cls(
            digest_of(digests.pictures.digest(), film.frame_count),
            digest_of(video.width, video.height, film.quarter_turns, digests.colours),
            digest_of(film.times.tobytes(), str(video.frame_rate), video.timecode, film.early_end),
            digest_of(digests.sound.digest(), [asdict(track) for track in video.sound or ()]),
        )


@dataclass(frozen=True)
class Reading:
    """What a file held while it had this `stamp`. `samples` is its sampled fingerprint."""

    content: Content
    stamp: str | None
    samples: str


def read_film(path: Path) -> tuple["Film", Reading]:
    """Read a file's packets, without decoding them."""
    from scenecol.media.film import Film

    stamp = fingerprints.stamp(path) if path.is_file() else None
    film = Film.open(path, digest=True)
    return film, Reading(Content.of(film), stamp, fingerprints.sampled_fingerprint(path))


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
    def read(cls, path: Path) -> Self:
        """A missing or damaged file leaves the film unidentified, until ingest matches it."""
        try:
            record = parts.read_record(path, FORMAT)
            return cls(
                record["content"] and Content(**record["content"]),
                {
                    file: Reading(Content(**fields["content"]), fields["stamp"], fields["samples"])
                    for file, fields in record["readings"].items()
                },
                tuple(map(str, record["former_ids"])),
                tuple(map(str, record["related_ids"])),
            )
        except (LibraryError, KeyError, TypeError, AttributeError):
            return cls()

    def write(self, path: Path) -> None:
        files.write_record(path, FORMAT, parts.VERSION, asdict(self))

    @property
    def pictures(self) -> str | None:
        return self.content.pictures if self.content else None

    def recall(self, path: Path) -> Reading | None:
        """What the file holds, if it has not changed since it was read."""
        reading = self.readings.get(str(path))
        is_untouched = reading and reading.stamp and reading.stamp == fingerprints.stamp(path)
        return reading if is_untouched else None
