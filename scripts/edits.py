"""Synthetic edits of real footage: films whose transitions are known exactly, and hard to find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from effects import HEIGHT, WIDTH, Random, blend, disturb, flash_cut, frame_film, wipe
from PIL import Image

from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.timeline.values import Transition

SOURCE_SIZE = (160, 96)
RATES = (12, 15, 24, 24, 24, 24, 25, 25, 25, 30, 30, 30, 30, 50, 60)
# No detector here is trained or fitted on these, nor on the human-labelled videos.
HELD_OUT = ("game-trailer", "laptop-review", "sintel-", "vertical-street", "wildlife")
# Each way to join two shots: the kind that it counts as, how often it comes, and its seconds.
JOINS = {
    "cut": ("cut", 20, None),
    "quick mix": ("dissolve", 2, (0.06, 0.25)),
    "dissolve": ("dissolve", 8, (0.25, 2.2)),
    "fade": ("fade", 4, (0.2, 2.6)),
    "flash": ("fade", 2, (0.12, 0.8)),
    "wipe": ("wipe", 4, (0.25, 2.2)),
}
DOUBTFUL = Path(__file__).with_name("doubtful_frames.txt")


@dataclass(frozen=True)
class Take:
    """Frames of a source video in which no transition is known."""

    video: str
    pictures: np.ndarray
    rate: float


def labelled_videos(footage: Path, held_out: bool) -> list[Path]:
    videos = [v for v in sorted(footage.glob("*.mp4")) if v.with_suffix(".transnet.txt").exists()]
    return [video for video in videos if video.name.startswith(HELD_OUT) == held_out]


def model_labels(video: Path) -> list[Transition]:
    return read_transitions(video.with_suffix(".transnet.txt"))


def doubtful_spans(video: Path) -> list[tuple[int, int]]:
    """Frames in which the model labels lack a transition, or may."""
    rows = [line.split() for line in DOUBTFUL.read_text().splitlines() if line[:1] not in "#"]
    spans = [span.split("-") for name, *spans in rows if name == video.stem for span in spans]
    return [(int(first), int(stop)) for first, stop in spans]


def load_takes(videos: Sequence[Path], work: Path) -> list[Take]:
    takes = []
    for video in videos:
        film, stored = Film.open(video), work / f"{video.stem}.npy"
        if not stored.exists():
            reel = Reel.scan(film, "every", SOURCE_SIZE)
            np.save(stored, reel.pictures(reel.frames))
        pictures = np.load(stored, mmap_mode="r")
        # Dim frames are left out too: the labels do not mark where a fade begins.
        usable = pictures[:, 24:-24:4, 32:-32:4, 1].std(axis=(1, 2)) > 5
        for found in model_labels(video):
            margin = 1 if found.kind == "cut" else 12
            usable[max(found.start_frame - margin, 0) : found.end_frame + margin] = False
        for first, stop in doubtful_spans(video):
            usable[first:stop] = False
        edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
        rate = float(film.video.frame_rate)
        takes += [Take(video.stem, pictures[a:b], rate) for a, b in edges if b - a >= 12]
    return takes


class Editor:
    """Cuts takes together at random. About half of its transitions are cuts."""

    def __init__(self, takes: Sequence[Take], seed: int, rate: int | None = None) -> None:
        self.takes, self.random = takes, Random(seed)
        self.rate = rate or self.random.pick(RATES)
        videos = [take.video for take in takes]
        weights = np.array([(len(t.pictures) / videos.count(t.video)) ** 0.5 for t in takes])
        self._weights = weights / weights.sum()
        self.transitions: list[Transition] = []

    def pictures(self, seconds: float) -> Iterator[np.ndarray]:
        """Yield the film shot by shot, as (frames, HEIGHT, WIDTH, 3), noting its transitions."""
        random, done, lead_in = self.random, 0, 0
        is_hurried = random.chance(0.15)
        index, tail, join = self._any_take(), np.zeros((0, HEIGHT, WIDTH, 3)), "cut"
        look, last = random.seed(), np.zeros((HEIGHT, WIDTH, 3))
        while True:
            next_join = random.pick([name for name in JOINS for _ in range(JOINS[name][1])])
            lasts = JOINS[next_join][2]
            lead_out = self._frames(random.spread(*lasts), 2) if lasts else 0
            shortest = 0.15 if is_hurried and not lead_in + lead_out else 0.5
            body = self._frames(random.spread(shortest, 1.5 if is_hurried else 6), 3)
            for _ in range(8):
                shot = self._shot(index, lead_in + body + lead_out, look)
                if _is_visible(last, shot[lead_in:], is_cut=not lead_in):
                    break
                index = self._any_take()
            if done:
                shot[:lead_in] = self._mix(join, tail, shot[:lead_in])
                self.transitions.append(Transition(JOINS[join][0], done, done + lead_in))
            yield shot[: lead_in + body]
            done += lead_in + body
            if done >= seconds * self.rate:
                return
            tail, last, join, lead_in = shot[lead_in + body :], shot[-1], next_join, lead_out
            index, look = self._next_take(index, look, join)

    def _frames(self, seconds: float, least: int) -> int:
        return max(round(seconds * self.rate), least)

    def _any_take(self) -> int:
        return int(self.random.choice(len(self.takes), p=self._weights))

    def _next_take(self, index: int, look: int, join: str) -> tuple[int, int]:
        """Often the same place again: a jump cut, another framing, or a nearby shot."""
        random, roll = self.random, self.random.random()
        if roll < (0.12 if join == "cut" else 0):
            return index, look
        if roll < (0.18 if join == "cut" else 0.03):
            return index, random.seed()
        nearby = (index + random.pick([-3, -2, -1, 1, 1, 1, 2, 3])) % len(self.takes)
        return (nearby, look) if roll < 0.65 else (self._any_take(), random.seed())

    def _shot(self, index: int, count: int, look: int) -> np.ndarray:
        take, random, style = self.takes[index], self.random, Random(look)
        speed = random.pick([1, 1, 1, 1, 1, 1, 0.5, 1.5, 2, 3, 4, -1, 0.02]) * take.rate / self.rate
        steps = np.arange(count)
        if random.chance(0.12):  # Animation, or a source with a lower frame rate.
            hold = self._frames(1 / random.uniform(5, 15), 1)
            steps = steps // hold * hold
        span = len(take.pictures) - 1
        start = random.uniform(0, max(span - abs(speed) * count, 0))
        at = start + (steps if speed > 0 else count - steps) * abs(speed)
        at = np.abs((at + span) % (2 * span) - span).round().astype(int)  # Play back and forth.

        seconds = steps / self.rate
        zoom = np.full(count, style.pick([1.0, 1.0, style.uniform(0.5, 1)]))
        place = np.tile(style.uniform(0, 1, 2), (count, 1))
        if random.chance(0.3):  # A moving camera.
            wave = np.sin(seconds[:, None] * random.spread(0.3, 5, 3) + random.uniform(0, 7, 3))
            zoom = random.uniform(0.4, 0.7) * (1 + random.pick([0, 0, 0.4]) * wave[:, 2])
            place = (
                0.5 + 0.5 * wave[:, :2] + random.pick([0, 0, 0.04]) * random.normal(size=(count, 2))
            )
        elif random.chance(0.1):  # A whip pan or a crash zoom, from one rest to another.
            at_once = (seconds - random.uniform(0, seconds[-1])) / random.spread(0.08, 0.5)
            moved = (1 + np.tanh(at_once)) / 2
            near, far = random.uniform(0.45, 0.7), random.uniform(0.45, 1)
            zoom = near + (far - near) * (moved if random.chance(0.5) else 1 - moved)
            place = place + (1 - place.round() - place) * moved[:, None]
        corner = place.clip(0, 1) * (1 - zoom[:, None])
        boxes = np.hstack([corner, corner + zoom[:, None]]).clip(0, 1) * np.tile(SOURCE_SIZE, 2)
        shot = np.array(
            [
                Image.fromarray(take.pictures[i]).resize((WIDTH, HEIGHT), 2, tuple(box))
                for i, box in zip(at, boxes, strict=True)
            ],
            np.float32,
        )
        if style.chance(0.5):
            shot = shot[:, :, ::-1]
        if style.chance(0.4):
            saturation = style.pick([0, 0.4, 1, 1.3])
            mix = saturation * np.eye(3)[style.permutation(3)] + (1 - saturation) / 3
            shot = shot @ np.float32(mix * style.uniform(0.8, 1.2, 3))
        if style.chance(0.2):
            gain = max(style.uniform(0.12, 0.55), min(1, 5 / (shot[0].std() + 0.1)))
            shot = shot * np.float32(gain) + style.pick([0, 0, 8, 110])
        return disturb(shot, self.rate, random, self.takes[self._any_take()].pictures[0])

    def _mix(self, join: str, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        if join in ("wipe", "flash"):
            return (wipe if join == "wipe" else flash_cut)(old, new, self.random)
        return new if join == "cut" else blend(old, new, join, self.random)


def _is_visible(last: np.ndarray, shot: np.ndarray, is_cut: bool) -> bool:
    """Nobody can see a cut between equal pictures, or a mix of pictures that are much alike."""
    change, motion = np.abs(shot[0] - last).mean(), np.abs(shot[2] - shot[0]).mean()
    return change > max((0.18 if is_cut else 0.5) * shot[0].std(), 1.8 * motion, 3)


def write_edit(
    takes: Sequence[Take], seed: int, seconds: float, path: Path, rate: int | None = None
) -> list[Transition]:
    """Encode an edit as variously as films come, and return its transitions."""
    editor = Editor(takes, seed, rate)
    random = Random(seed + 1_000_000)
    finish = frame_film(random)
    settings = {
        "preset": "veryfast",
        "crf": str(random.integers(14, 29)),
        "bf": str(random.pick([0, 2, 3, 3, 3, 5, 8])),
        "g": str(random.pick([12, 48, 250, 250])),
        "sc_threshold": str(random.pick([0, 40])),
        "threads": "1",
    }
    with av.open(str(path), "w") as film:
        stream = film.add_stream("libx264", Fraction(editor.rate), settings)
        stream.width, stream.height, number = WIDTH, HEIGHT, 0
        convert = av.video.reformatter.VideoReformatter()
        for shot in editor.pictures(seconds):
            for picture in np.ascontiguousarray(finish(shot).clip(0, 255), np.uint8):
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                frame = convert.reformat(frame, format="yuv420p", threads=1)
                frame.pts, number = number, number + 1
                film.mux(stream.encode(frame))
        film.mux(stream.encode())
    return editor.transitions
