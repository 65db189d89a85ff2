"""Encode decoded frames, with the sound that goes with them, as an MP4 clip."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av

from scenecol.media.container import file_tags, open_container, picture_stream, sound_stream
from scenecol.media.film import Film
from scenecol.media.write import clip_tags
from scenecol.media.write.output import create
from scenecol.media.write.transcode.picture import FieldOrder, PictureEncoder, flagged_field_order
from scenecol.media.write.transcode.sound import SoundEncoder
from scenecol.progress import Advance

NumberedFrame = tuple[int, av.VideoFrame]


class Transcoder:
    """Writes clips of one film, in order. It advances a task by frames."""

    def __init__(self, film: Film, advance: Advance) -> None:
        self._film = film
        self._advance = advance
        self._sound = SoundEncoder.of(film)
        with open_container(film.path) as source:
            sound = sound_stream(source)
            self._file_tags = clip_tags.for_encoded_file(file_tags(source))
            self._picture_tags = clip_tags.for_encoded_track(picture_stream(source).metadata)
            self._sound_tags = clip_tags.for_encoded_track(sound.metadata if sound else {})

    def write(
        self,
        path: Path,
        first: NumberedFrame,
        others: Iterable[NumberedFrame],
        default_order: FieldOrder | None,
    ) -> FieldOrder | None:
        """Encode in the field order of the first frame, or else in `default_order`.

        If the clip is encoded as progressive but has interlaced frames, return their order.
        """
        film = self._film
        sound = self._sound
        first_number, first_frame = first
        start_seconds = float(film.times[first_number]) if first_number else 0.0
        order = flagged_field_order(first_frame) or default_order
        missed_order = None
        with create(path, "mp4", clip_tags.movflags_for(self._file_tags, "mp4")) as output:
            output.metadata.update(self._file_tags)
            picture = PictureEncoder(output, film, first_frame, order)
            picture.stream.metadata.update(self._picture_tags)
            if timecode := clip_tags.timecode_at(film, first_number):
                picture.stream.metadata["timecode"] = timecode
            if sound:
                sound.start_clip(output, start_seconds)
                sound.stream.metadata.update(self._sound_tags)
            for number, frame in chain([first], others):
                if not (order or missed_order):
                    missed_order = flagged_field_order(frame)
                output.mux(picture.encode(frame, film.times[number] - start_seconds))
                if sound:
                    for packet in sound.encode_until(film.times[number + 1]):
                        output.mux(packet)
                self._advance(1)
            output.mux(picture.stream.encode())
            if sound:
                output.mux(sound.stream.encode())
        return missed_order
