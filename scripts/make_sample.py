"""Draw a one-minute film: three places, with six shots in each. Usage: make_sample.py OUT.mkv"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from scenecol.support.files import atomic

sys.path.append(str(Path(__file__).parents[1]))
from tests.films import tone, write_film

RATE, SHOTS, SHOT_FRAMES = 25, 6, 84
# Each place's sky, ground and things, their shape, and the pitch of its hum.
PLACES = [
    ((150, 200, 250), (70, 140, 60), (20, 90, 40), "trees", 180),
    ((15, 20, 60), (40, 40, 50), (240, 210, 110), "houses", 900),
    ((250, 190, 120), (210, 150, 80), (150, 70, 40), "rocks", 2600),
]


def view(place: tuple, random: np.random.Generator) -> np.ndarray:
    sky, ground, colour, things, _ = place
    picture, horizon = Image.new("RGB", (480, 180), sky), random.integers(40, 130)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, horizon, 480, 180), ground)
    for y in np.sort(random.integers(horizon, 190, 22)):
        x, size = random.integers(0, 480), 6 + (y - horizon) // 4
        shade = tuple(int(channel * random.uniform(0.75, 1)) for channel in colour)
        if things == "trees":
            draw.polygon([(x - size, y), (x + size, y), (x, y - 3 * size)], shade)
        else:
            shape = draw.rectangle if things == "houses" else draw.ellipse
            shape((x - size, y - 2 * size, x + size, y), shade)
    return np.asarray(picture)


def main(path: Path) -> None:
    random = np.random.default_rng(0)
    views = [view(place, random) for place in PLACES for _ in range(SHOTS)]
    pictures = (picture[:, left : left + 320] for picture in views for left in range(SHOT_FRAMES))
    sound = np.concatenate([tone(place[-1], SHOTS * SHOT_FRAMES / RATE) for place in PLACES])
    with atomic(path) as partial:
        write_film(partial, pictures, sound / 4 + random.normal(0, 0.002, len(sound)), RATE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
