"""Small films with known cuts, made with real codecs."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

SAMPLE_RATE = 32_000


def scenery(seed, width=480, height=270):
    """A picture with a palette and shapes of its own: (height, width, 3) uint8."""
    random = np.random.default_rng(seed)
    picture = np.zeros((height, width, 3)) + random.uniform(60, 190, 3)
    for columns, strength in [(4, 45), (12, 28), (40, 14)]:
        noise = random.normal(128, strength, (max(2, columns * 9 // 16), columns, 3))
        layer = Image.fromarray(noise.clip(0, 255).astype(np.uint8))
        picture += np.asarray(layer.resize((width, height), Image.Resampling.BICUBIC)) - 128.0
    return picture.clip(0, 255).astype(np.uint8)


def pan(seed, frames, width=320, height=180):
    """One shot: `frames` pictures that drift over `scenery(seed)`."""
    picture = scenery(seed, width * 3 // 2, height * 3 // 2)
    for frame in range(frames):
        left = round(width / 4 * (1 + np.sin(seed + frame / 90)))
        yield picture[height // 4 :][:height, left : left + width]


def tone(hertz, seconds):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE)


def write_film(
    path, pictures, sound=None, rate=25, codec="libx264", options=None, sound_codec="aac"
):
    """Encode RGB `pictures` and mono float `sound` at SAMPLE_RATE. Returns `path`."""
    with av.open(f"file:{path}", "w") as film:
        default = {"preset": "veryfast"} if codec == "libx264" else {}
        video = film.add_stream(codec, Fraction(rate), default | (options or {}))
        if sound is not None:
            audio = film.add_stream(sound_codec, SAMPLE_RATE, layout="mono")
        for number, picture in enumerate(pictures):
            if number == 0:
                video.codec_context.height, video.codec_context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts = number
            film.mux(video.encode(frame))
        film.mux(video.encode())
        if sound is not None:
            frame = av.AudioFrame.from_ndarray(np.float32([sound]), "fltp", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            film.mux(audio.encode(frame) + audio.encode())
    return path


def film_of_shots(path, lengths=(60, 80, 90, 70), seed=0, sound=True, rate=25, **encoding):
    """A film whose shots have these lengths in frames, each with its own scenery and tone."""
    seeds = [1000 * seed + shot for shot in range(len(lengths))]
    pictures = (picture for s, n in zip(seeds, lengths, strict=True) for picture in pan(s, n))
    tones = [tone(220 * (1 + shot % 5), float(n / rate)) for shot, n in enumerate(lengths)]
    return write_film(path, pictures, np.concatenate(tones) if sound else None, rate, **encoding)
