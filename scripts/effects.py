"""Transitions, and the things that look like them. Shots are (frames, HEIGHT, WIDTH, 3) floats."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import uniform_filter

WIDTH, HEIGHT = 96, 64
Y, X = np.meshgrid(
    *(np.linspace(-1, 1, n, dtype=np.float32) for n in (HEIGHT, WIDTH)), indexing="ij"
)


class Random(np.random.Generator):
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
    share = np.arange(1, count + 1, dtype=np.float32)[:, None, None, None] / (count + 1)
    return random.pick([share, share, share * share * (3 - 2 * share), share**1.4, share**0.7])


def blend(old: np.ndarray, new: np.ndarray, kind: str, random: Random) -> np.ndarray:
    share = _progress(len(old), random)
    if kind == "fade":
        tone = random.pick([0, 0, 0, 255])
        dark_from = random.pick([0.5, 0.5, random.uniform(0.2, 0.8), 1e-3, 0.999])
        pause = random.pick([0.05, 0.05, 0.2, 0.4])
        leaving = (1 - share / (dark_from * (1 - pause))).clip(0, 1)
        coming = (1 - (1 - share) / ((1 - dark_from) * (1 - pause))).clip(0, 1)
        return old * leaving + new * coming + tone * (1 - leaving - coming)
    style = random.random()
    if style < 0.12:  # In linear light.
        return np.sqrt(old**2 * (1 - share) + new**2 * share)
    if style < 0.2:  # Additive: it flares in the middle.
        return old * np.minimum(2 - 2 * share, 1) + new * np.minimum(2 * share, 1)
    mixed = old * (1 - share) + new * share
    if style < 0.28:
        softness = np.sin(np.pi * share)
        return mixed * (1 - softness) + uniform_filter(mixed, (0, 7, 7, 0)) * softness
    return mixed


def glow(random: Random) -> np.ndarray:
    """How much of a light reaches each pixel: it is local, or fills the picture."""
    centre, reach = random.uniform(-1, 1, 2), random.pick([0.5, 1, 9, 9])
    return np.float32(np.exp(-((X - centre[0]) ** 2 + (Y - centre[1]) ** 2) / reach))[..., None]


def flare(shot: np.ndarray, random: Random, strength: float) -> np.ndarray:
    """A white flash or a coloured light leak that swells and dies over these frames."""
    share = _progress(len(shot), random)
    colour = np.float32(random.pick([np.ones(3), random.uniform(0.3, 1, 3), (1, 0.7, 0.35)]))
    light = (glow(random) * (1 - share) + glow(random) * share) * colour
    light *= strength * np.sin(np.pi * share) ** random.pick([1, 2])
    if random.chance(0.5):
        return (shot * (1 + 2 * light) + 120 * light).clip(0, 255)
    return shot + (255 - shot) * light.clip(0, 1)


def flash_cut(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    """A cut or a quick mix that hides in a flare."""
    share = (0.5 + (_progress(len(old), random) - 0.5) * random.pick([3, 99, 99])).clip(0, 1)
    return flare(old * (1 - share) + new * share, random, random.uniform(0.7, 1.6))


def wipe(old: np.ndarray, new: np.ndarray, random: Random) -> np.ndarray:
    share = _progress(len(old), random)
    if random.chance(0.25):  # The new shot slides in, and may push the old one out.
        axis, sign, pushes = random.pick([0, 1, 1]), random.pick([-1, 1]), random.chance(0.6)
        along = sign * (X if axis else Y)[..., None]
        moves = (share.ravel() * old.shape[axis + 1]).astype(int) * sign
        return np.array(
            [
                np.where(along < 2 * s - 1, np.roll(b, m, axis), np.roll(a, m * pushes, axis))
                for a, b, m, s in zip(old, new, moves, share, strict=True)
            ]
        )
    angle = random.pick([0, 0, np.pi / 2, random.uniform(0, np.pi)])
    line, cells = X * np.cos(angle) + Y * np.sin(angle), random.integers(2, 7)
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
    return old * (1 - shown) + new * shown


def disturb(shot: np.ndarray, rate: int, random: Random, other: np.ndarray) -> np.ndarray:
    """Add what is no transition: flashes, changing light, captions, passers-by and lost focus."""
    count = len(shot)
    seconds = np.arange(count, dtype=np.float32)[:, None, None, None] / rate
    length = count / rate

    def pulse(rise: float, hold: float) -> np.ndarray:
        start = random.uniform(0, length)
        return np.minimum(seconds - start, start + 2 * rise + hold - seconds).clip(0, rise) / rise

    if random.chance(0.12) and length > 0.8:
        for _ in range(random.pick([1, 1, 2, 5])):
            first = random.integers(int(0.2 * rate), count - int(0.3 * rate))
            lit = shot[first : first + max(1, round(random.spread(0.03, 0.16) * rate))]
            decay = np.linspace(1, random.pick([1, 0.6, 0.2]), len(lit))[:, None, None, None]
            strength = decay * random.pick([1, glow(random)])
            lit += strength * (lit * random.pick([0, 0.5, 2]) + random.spread(15, 260))
    if random.chance(0.06) and length > 1.6:
        first = random.integers(int(0.4 * rate), count - int(1.1 * rate))
        lit = shot[first : first + max(2, round(random.spread(0.1, 0.7) * rate))]
        lit[:] = flare(lit, random, random.uniform(0.2, 0.8))
    if random.chance(0.1):
        gain = np.float32(random.uniform(-0.5, 0.9) + random.normal(0, 0.12, 3))
        shot = shot * (
            1 + gain * glow(random) * pulse(random.spread(0.05, 1.5), random.spread(0.1, 9))
        )
    if random.chance(0.18):
        paint, cover = caption(random)
        cover = cover * pulse(random.pick([0.001, 0.001, 0.3, 0.8]), random.spread(0.5, 6))
        shot = shot * (1 - cover) + paint * cover
    if random.chance(0.12):
        size = random.uniform(0.2, 0.7)
        across = (
            (seconds - random.uniform(0, length)) * random.spread(1.5, 8) * random.pick([-1, 1])
        )
        distance = np.hypot((X[..., None] - across) / size, Y[..., None] / random.uniform(0.6, 2))
        cover = np.float32((1 - distance) * 6).clip(0, 1)
        shot = (
            shot * (1 - cover) + other[:HEIGHT, :WIDTH] * np.float32(random.uniform(0.1, 1)) * cover
        )
    if random.chance(0.04):
        softness = pulse(random.spread(0.2, 1), random.spread(0.1, 3))
        shot = shot * (1 - softness) + uniform_filter(shot, (0, 5, 5, 0)) * softness
    return shot.clip(0, 255)


def caption(random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Lettering, perhaps on a banner: its colours, and how far it covers each pixel."""
    layer = Image.new("RGBA", (WIDTH, HEIGHT))
    draw, size = ImageDraw.Draw(layer), int(random.integers(6, 17))
    left, top = random.integers(0, 30), random.pick([HEIGHT - size - 4, random.integers(0, 50)])
    if random.chance(0.5):
        draw.rectangle((left, top, WIDTH - left, top + size + 2), tuple(random.integers(0, 256, 4)))
    text = "".join(map(chr, random.integers(65, 91, 12)))
    ink = random.pick(["white", "white", "yellow", "black"])
    draw.text((left, top), text, ink, ImageFont.load_default(size))
    pixels = np.asarray(layer, np.float32)
    return pixels[..., :3], pixels[..., 3:] / 255


def frame_film(random: Random) -> Callable[[np.ndarray], np.ndarray]:
    """What stays through a whole film: a logo or ticker, and bars."""
    paint, cover = caption(random)
    cover *= random.chance(0.25)
    bars = random.pick([None] * 6 + [np.abs(Y) > 0.76, np.abs(X) > 0.75])
    if bars is not None:
        paint[bars], cover[bars] = random.pick([0, 0, 0, 40]), 1
    return (lambda shot: shot * (1 - cover) + paint * cover) if cover.any() else lambda shot: shot
