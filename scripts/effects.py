"""Transitions, and the things that look like them. Shots are (frames, HEIGHT, WIDTH, 3) floats."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import uniform_filter

WIDTH, HEIGHT = 96, 64
# Each pixel's place, from -1 to 1.
X, Y = np.meshgrid(
    np.linspace(-1, 1, WIDTH, dtype=np.float32), np.linspace(-1, 1, HEIGHT, dtype=np.float32)
)


class Random(np.random.Generator):
    """NumPy's generator, with short names for the draws that edits use most."""

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, options: Sequence[Any]) -> Any:
        return options[self.integers(len(options))]

    def spread(self, low: float, high: float, size: int | None = None) -> Any:
        """Uniform on a logarithmic scale."""
        return np.exp(self.uniform(np.log(low), np.log(high), size))

    def seed(self) -> int:
        return int(self.integers(2**32))


def _progress(count: int, random: Random) -> np.ndarray:
    """(count, 1, 1, 1): how far a transition has come at each frame, at an even or uneven pace."""
    share = np.arange(1, count + 1, dtype=np.float32)[:, None, None, None] / (count + 1)
    eased = share * share * (3 - 2 * share)
    return random.pick([share, share, eased, share**1.4, share**0.7])


def _mixed(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    return old * (1 - share) + new * share


def fade(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    """Out to black or white, a pause, and in again. Either half may be a cut."""
    share = _progress(len(old), random)
    tone = random.pick([0, 0, 0, 255])
    dark_from = random.pick([0.5, 0.5, random.uniform(0.2, 0.8), 1e-3, 0.999])
    pause = random.pick([0.05, 0.05, 0.2, 0.4])
    leaving = (1 - share / (dark_from * (1 - pause))).clip(0, 1)
    coming = (1 - (1 - share) / ((1 - dark_from) * (1 - pause))).clip(0, 1)
    return old * leaving + new * coming + tone * (1 - leaving - coming)


def dissolve(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    share = _progress(len(old), random)
    style = random.random()
    if style < 0.12:  # In linear light.
        return np.sqrt(_mixed(old**2, new**2, share))
    if style < 0.2:  # Additive: it flares in the middle.
        return old * np.minimum(2 - 2 * share, 1) + new * np.minimum(2 * share, 1)
    mixed = _mixed(old, new, share)
    if style < 0.28:  # Blurred in the middle.
        return _mixed(mixed, uniform_filter(mixed, (0, 7, 7, 0)), np.sin(np.pi * share))
    return mixed


def glow(random: Random) -> np.ndarray:
    """How much of a light reaches each pixel: it is local, or fills the picture."""
    x, y = random.uniform(-1, 1, 2)
    reach = random.pick([0.5, 1, 9, 9])
    squared_distance = (X - x) ** 2 + (Y - y) ** 2
    return np.float32(np.exp(-squared_distance / reach))[..., None]


def flare(shot: np.ndarray, random: Random, strength: float) -> np.ndarray:
    """A white flash or a coloured light leak that swells and dies over these frames."""
    share = _progress(len(shot), random)
    colour = np.float32(random.pick([np.ones(3), random.uniform(0.3, 1, 3), (1, 0.7, 0.35)]))
    light = _mixed(glow(random), glow(random), share) * colour
    light *= strength * np.sin(np.pi * share) ** random.pick([1, 2])
    if random.chance(0.5):
        return (shot * (1 + 2 * light) + 120 * light).clip(0, 255)
    return shot + (255 - shot) * light.clip(0, 1)


def flash_cut(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    """A cut or a quick mix that hides in a flare."""
    from_middle = _progress(len(old), random) - 0.5
    steepness = random.pick([3, 99, 99])
    share = (0.5 + from_middle * steepness).clip(0, 1)
    return flare(_mixed(old, new, share), random, random.uniform(0.7, 1.6))


def wipe(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    share = _progress(len(old), random)
    if random.chance(0.25):
        return _slide(old, new, share, random)
    angle = random.pick([0, 0, np.pi / 2, random.uniform(0, np.pi)])
    line = X * np.cos(angle) + Y * np.sin(angle)
    cells = random.integers(2, 7)
    # In each shape, the pixels change in the order of their values.
    shapes = [
        *[line] * 3,
        np.abs(line),
        np.hypot(X - random.uniform(-0.4, 0.4), Y),
        np.maximum(np.abs(X), np.abs(Y)),
        np.abs(X) + np.abs(Y),
        np.arctan2(X, Y),
        line * cells % 1,
        (X * cells + np.floor(Y * cells)) % 2,
        np.kron(random.random((8, 12)), np.ones((8, 8))),
    ]
    order = random.pick(shapes) * random.pick([-1, 1])
    order = np.float32((order - order.min()) / np.ptp(order))[..., None]
    softness = random.pick([0.01, 0.01, 0.1, 0.4])
    shown = ((share * (1 + softness) - order) / softness).clip(0, 1)
    return _mixed(old, new, shown)


def _slide(old: np.ndarray, new: np.ndarray, share: np.ndarray, random: Random) -> np.ndarray:
    """The new shot slides in, and may push the old one out."""
    axis = random.pick([0, 1, 1])
    sign = random.pick([-1, 1])
    pushes = random.chance(0.6)
    along = sign * (X if axis else Y)[..., None]
    moves = (share.ravel() * old.shape[axis + 1]).astype(int) * sign
    pictures = []
    for old_picture, new_picture, move, done in zip(old, new, moves, share, strict=True):
        coming = np.roll(new_picture, move, axis)
        leaving = np.roll(old_picture, move * pushes, axis)
        pictures.append(np.where(along < 2 * done - 1, coming, leaving))
    return np.array(pictures)


def disturb(shot: np.ndarray, rate: int, random: Random, other: np.ndarray) -> np.ndarray:
    """Add what is no transition: flashes, changing light, captions, passers-by and lost focus."""
    count = len(shot)
    seconds = np.arange(count, dtype=np.float32)[:, None, None, None] / rate
    length = count / rate

    def pulse(rise: float, hold: float) -> np.ndarray:
        """From some moment on, it rises from 0 to 1, holds, and falls again. Both are seconds."""
        start = random.uniform(0, length)
        return np.minimum(seconds - start, start + 2 * rise + hold - seconds).clip(0, rise) / rise

    if random.chance(0.12) and length > 0.8:  # Photographers' flashes.
        for _ in range(random.pick([1, 1, 2, 5])):
            first = random.integers(int(0.2 * rate), count - int(0.3 * rate))
            lit = shot[first : first + max(1, round(random.spread(0.03, 0.16) * rate))]
            decay = np.linspace(1, random.pick([1, 0.6, 0.2]), len(lit))[:, None, None, None]
            strength = decay * random.pick([1, glow(random)])
            lit += strength * (lit * random.pick([0, 0.5, 2]) + random.spread(15, 260))
    if random.chance(0.06) and length > 1.6:  # A flare.
        first = random.integers(int(0.4 * rate), count - int(1.1 * rate))
        lit = shot[first : first + max(2, round(random.spread(0.1, 0.7) * rate))]
        lit[:] = flare(lit, random, random.uniform(0.2, 0.8))
    if random.chance(0.1):  # A light that comes and goes.
        gain = np.float32(random.uniform(-0.5, 0.9) + random.normal(0, 0.12, 3))
        light = gain * glow(random) * pulse(random.spread(0.05, 1.5), random.spread(0.1, 9))
        shot = shot * (1 + light)
    if random.chance(0.18):
        paint, cover = caption(random)
        cover = cover * pulse(random.pick([0.001, 0.001, 0.3, 0.8]), random.spread(0.5, 6))
        shot = _mixed(shot, paint, cover)
    if random.chance(0.12):  # An oval of the other picture passes by.
        size = random.uniform(0.2, 0.7)
        since_centre = seconds - random.uniform(0, length)
        across = since_centre * random.spread(1.5, 8) * random.pick([-1, 1])
        distance = np.hypot((X[..., None] - across) / size, Y[..., None] / random.uniform(0.6, 2))
        cover = np.float32((1 - distance) * 6).clip(0, 1)
        passer_by = other[:HEIGHT, :WIDTH] * np.float32(random.uniform(0.1, 1))
        shot = _mixed(shot, passer_by, cover)
    if random.chance(0.04):  # The focus is lost.
        softness = pulse(random.spread(0.2, 1), random.spread(0.1, 3))
        shot = _mixed(shot, uniform_filter(shot, (0, 5, 5, 0)), softness)
    return shot.clip(0, 255)


def caption(random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Lettering, perhaps on a banner: its colours, and how far it covers each pixel."""
    layer = Image.new("RGBA", (WIDTH, HEIGHT))
    draw = ImageDraw.Draw(layer)
    size = int(random.integers(6, 17))
    left = random.integers(0, 30)
    top = random.pick([HEIGHT - size - 4, random.integers(0, 50)])
    if random.chance(0.5):
        draw.rectangle((left, top, WIDTH - left, top + size + 2), tuple(random.integers(0, 256, 4)))
    text = "".join(map(chr, random.integers(65, 91, 12)))
    ink = random.pick(["white", "white", "yellow", "black"])
    draw.text((left, top), text, ink, ImageFont.load_default(size))
    pixels = np.asarray(layer, np.float32)
    return pixels[..., :3], pixels[..., 3:] / 255


def film_overlay(random: Random) -> Callable[[np.ndarray], np.ndarray]:
    """What stays through a whole film: a logo or ticker, and bars."""
    paint, cover = caption(random)
    cover *= random.chance(0.25)
    bars = random.pick([None] * 6 + [np.abs(Y) > 0.76, np.abs(X) > 0.75])
    if bars is not None:
        paint[bars] = random.pick([0, 0, 0, 40])
        cover[bars] = 1
    return lambda shot: _mixed(shot, paint, cover) if cover.any() else shot
