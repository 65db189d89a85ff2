"""Synthetic edits of real footage: films whose transitions are known exactly, and hard to find."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from effects import HEIGHT, WIDTH, Random, dissolve, disturb, fade, film_overlay, flash_cut, wipe
from PIL import Image

from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.support.arrays import true_runs
from scenecol.timeline.values import Transition, TransitionKind

SOURCE_SIZE = (160, 96)
RATES = (12, 15, 24, 24, 24, 24, 25, 25, 25, 30, 30, 30, 30, 50, 60)
# No detector here is trained or fitted on these, nor on the human-labelled videos.
HELD_OUT = ("game-trailer", "laptop-review", "sintel-", "vertical-street", "wildlife")
DOUBTFUL = Path(__file__).with_name("doubtful_frames.txt")
# The model's lists may misplace the ends of a gradual transition by this much.
GRADUAL_MARGIN_FRAMES = 12
MIN_TAKE_FRAMES = 12
MIN_TAKE_CONTRAST = 5
# How often another take is tried, while the transition into it would be invisible.
TRIES = 8


@dataclass(frozen=True)
class Join:
    """A way to join two shots: the kind that it counts as, how often it comes, and its length."""

    kind: TransitionKind
    weight: int
    seconds_range: tuple[float, float] | None


JOINS = {
    "cut": Join("cut", 20, None),
    "quick mix": Join("dissolve", 2, (0.06, 0.25)),
    "dissolve": Join("dissolve", 8, (0.25, 2.2)),
    "fade": Join("fade", 4, (0.2, 2.6)),
    "flash": Join("fade", 2, (0.12, 0.8)),
    "wipe": Join("wipe", 4, (0.25, 2.2)),
}
WEIGHTED_JOINS = [name for name, join in JOINS.items() for _ in range(join.weight)]


@dataclass(frozen=True)
class Take:
    """Frames of a source video in which no transition is known."""

    video: str
    pictures: np.ndarray
    rate: float


def labelled_videos(footage: Path, held_out: bool) -> list[Path]:
    videos = [v for v in sorted(footage.glob("*.mp4")) if v.with_suffix(".transnet.txt").exists()]
    return [video for video in videos if video.name.startswith(HELD_OUT) == held_out]


def model_transitions(video: Path) -> list[Transition]:
    """The transitions that TransNetV2 found in a video."""
    return read_transitions(video.with_suffix(".transnet.txt"), Film.open(video).clock)


def doubtful_spans(video: Path) -> list[tuple[int, int]]:
    """The first and stop frames of each span in which the model may have missed a transition."""
    spans = []
    for line in DOUBTFUL.read_text().splitlines():
        name, _, listed = line.partition(" ")
        if name == video.stem:
            spans += [span.split("-") for span in listed.split()]
    return [(int(first), int(stop)) for first, stop in spans]


def load_takes(videos: Sequence[Path], work: Path) -> list[Take]:
    """Split the videos at all that may be a transition. `work` keeps their decoded frames."""
    takes = []
    for video in videos:
        film = Film.open(video)
        stored = work / f"{video.stem}.npy"
        if not stored.exists():
            reel = Reel.scan(film, "every", SOURCE_SIZE)
            np.save(stored, reel.pictures(reel.frames))
        pictures = np.load(stored, mmap_mode="r")
        # Dim frames are left out too, as the model does not mark where a fade begins.
        centres = pictures[:, 24:-24:4, 32:-32:4, 1]
        is_usable = centres.std(axis=(1, 2)) > MIN_TAKE_CONTRAST
        for found in model_transitions(video):
            margin = 1 if found.kind == "cut" else GRADUAL_MARGIN_FRAMES
            is_usable[max(found.start_frame - margin, 0) : found.end_frame + margin] = False
        for first, stop in doubtful_spans(video):
            is_usable[first:stop] = False
        for first, stop in true_runs(is_usable):
            if stop - first >= MIN_TAKE_FRAMES:
                takes.append(Take(video.stem, pictures[first:stop], float(film.video.frame_rate)))
    return takes


class Editor:
    """Cuts takes together at random. About half of its transitions are cuts.

    A style is a seed that fixes a shot's framing and colours, so that two shots can share them.
    """

    def __init__(self, takes: Sequence[Take], seed: int) -> None:
        self.takes = takes
        self.random = Random(seed)
        self.rate = self.random.pick(RATES)
        self.transitions: list[Transition] = []
        # Long takes come more often, and those of a video with many takes less often.
        videos = [take.video for take in takes]
        weights = np.array([(len(t.pictures) / videos.count(t.video)) ** 0.5 for t in takes])
        self._weights = weights / weights.sum()

    def pictures(self, seconds: float) -> Iterator[np.ndarray]:
        """Yield the film shot by shot, as (frames, HEIGHT, WIDTH, 3), noting its transitions.

        A shot has a lead-in that mixes with the shot before, a body, and a lead-out.
        """
        random = self.random
        is_hurried = random.chance(0.15)
        index = self._any_take()
        style = random.seed()
        join = "cut"
        tail = np.zeros((0, HEIGHT, WIDTH, 3))  # The lead-out of the shot before.
        last_picture = np.zeros((HEIGHT, WIDTH, 3))
        done = 0
        while True:
            lead_in = len(tail)
            next_join = random.pick(WEIGHTED_JOINS)
            seconds_range = JOINS[next_join].seconds_range
            lead_out = self._frames(random.spread(*seconds_range), least=2) if seconds_range else 0
            shortest = 0.15 if is_hurried and lead_in + lead_out == 0 else 0.5
            longest = 1.5 if is_hurried else 6
            body = self._frames(random.spread(shortest, longest), least=3)
            for _ in range(TRIES):
                shot = self._shot(index, lead_in + body + lead_out, style)
                if _is_visible(last_picture, shot[lead_in:], is_cut=lead_in == 0):
                    break
                index = self._any_take()
            if done:
                shot[:lead_in] = self._mix(join, tail, shot[:lead_in])
                self.transitions.append(Transition(JOINS[join].kind, done, done + lead_in))
            yield shot[: lead_in + body]
            done += lead_in + body
            if done >= seconds * self.rate:
                return
            tail = shot[lead_in + body :]
            last_picture = shot[-1]
            join = next_join
            index, style = self._next_take(index, style, join)

    def _frames(self, seconds: float, least: int) -> int:
        return max(round(seconds * self.rate), least)

    def _any_take(self) -> int:
        return int(self.random.choice(len(self.takes), p=self._weights))

    def _next_take(self, index: int, style: int, join: str) -> tuple[int, int]:
        """Often the same place again: a jump cut, another framing, or a nearby shot."""
        random = self.random
        roll = random.random()
        if join == "cut" and roll < 0.12:
            return index, style
        if roll < (0.18 if join == "cut" else 0.03):
            return index, random.seed()
        nearby = (index + random.pick([-3, -2, -1, 1, 1, 1, 2, 3])) % len(self.takes)
        if roll < 0.65:
            return nearby, style
        return self._any_take(), random.seed()

    def _shot(self, index: int, count: int, style_seed: int) -> np.ndarray:
        """`count` frames of a take, at some speed, reframed, recoloured and disturbed."""
        take, random = self.takes[index], self.random
        style = Random(style_seed)
        speed = random.pick([1, 1, 1, 1, 1, 1, 0.5, 1.5, 2, 3, 4, -1, 0.02]) * take.rate / self.rate
        steps = np.arange(count)
        if random.chance(0.12):  # Animation, or a source with a lower frame rate.
            hold = self._frames(1 / random.uniform(5, 15), least=1)
            steps = steps // hold * hold
        last = len(take.pictures) - 1
        start = random.uniform(0, max(last - abs(speed) * count, 0))
        positions = start + (steps if speed > 0 else count - steps) * abs(speed)
        # A take that is too short plays back and forth.
        frames = np.abs((positions + last) % (2 * last) - last).round().astype(int)

        pictures = []
        for frame, box in zip(frames, self._camera(steps / self.rate, style), strict=True):
            picture = Image.fromarray(take.pictures[frame])
            pictures.append(picture.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR, tuple(box)))
        shot = _restyled(np.array(pictures, np.float32), style)
        passer_by = self.takes[self._any_take()].pictures[0]
        return disturb(shot, self.rate, random, passer_by)

    def _camera(self, seconds: np.ndarray, style: Random) -> np.ndarray:
        """(frames, 4): the box of the source picture that is shown at each of these times."""
        random, count = self.random, len(seconds)
        zoom = np.full(count, style.pick([1.0, 1.0, style.uniform(0.5, 1)]))
        place = np.tile(style.uniform(0, 1, 2), (count, 1))
        if random.chance(0.3):  # A moving camera.
            wave = np.sin(seconds[:, None] * random.spread(0.3, 5, 3) + random.uniform(0, 7, 3))
            zoom = random.uniform(0.4, 0.7) * (1 + random.pick([0, 0, 0.4]) * wave[:, 2])
            shake = random.pick([0, 0, 0.04]) * random.normal(size=(count, 2))
            place = 0.5 + 0.5 * wave[:, :2] + shake
        elif random.chance(0.1):  # A whip pan or a crash zoom, from one rest to another.
            middle = random.uniform(0, seconds[-1])
            moved = (1 + np.tanh((seconds - middle) / random.spread(0.08, 0.5))) / 2
            near, far = random.uniform(0.45, 0.7), random.uniform(0.45, 1)
            zoom = near + (far - near) * (moved if random.chance(0.5) else 1 - moved)
            far_corner = 1 - place.round()
            place = place + (far_corner - place) * moved[:, None]
        top_left = place.clip(0, 1) * (1 - zoom[:, None])
        bottom_right = top_left + zoom[:, None]
        return np.hstack([top_left, bottom_right]).clip(0, 1) * np.tile(SOURCE_SIZE, 2)

    def _mix(self, join: str, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        if join == "cut":
            return new
        effect = {"wipe": wipe, "flash": flash_cut, "fade": fade}.get(join, dissolve)
        return effect(old, new, self.random)


def _restyled(shot: np.ndarray, style: Random) -> np.ndarray:
    """Perhaps mirror a shot, change its colours, or make it dark or hazy."""
    if style.chance(0.5):
        shot = shot[:, :, ::-1]
    if style.chance(0.4):
        saturation = style.pick([0, 0.4, 1, 1.3])
        mix = saturation * np.eye(3)[style.permutation(3)] + (1 - saturation) / 3
        shot = shot @ np.float32(mix * style.uniform(0.8, 1.2, 3))
    if style.chance(0.2):
        least_gain = min(1, MIN_TAKE_CONTRAST / (shot[0].std() + 0.1))
        gain = max(style.uniform(0.12, 0.55), least_gain)
        shot = shot * np.float32(gain) + style.pick([0, 0, 8, 110])
    return shot


def _is_visible(last_picture: np.ndarray, shot: np.ndarray, is_cut: bool) -> bool:
    """Nobody can see a cut between equal pictures, or a mix of pictures that are much alike."""
    change = np.abs(shot[0] - last_picture).mean()
    motion = np.abs(shot[2] - shot[0]).mean()
    contrast_share = 0.18 if is_cut else 0.5
    return change > max(contrast_share * shot[0].std(), 1.8 * motion, 3)


def write_edit(takes: Sequence[Take], seed: int, seconds: float, path: Path) -> list[Transition]:
    """Encode an edit as variously as films come, and return its transitions."""
    editor = Editor(takes, seed)
    random = Random(seed + 1_000_000)
    overlay = film_overlay(random)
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
        stream.width, stream.height = WIDTH, HEIGHT
        numbers = itertools.count()
        convert = av.video.reformatter.VideoReformatter()
        for shot in editor.pictures(seconds):
            for picture in np.ascontiguousarray(overlay(shot).clip(0, 255), np.uint8):
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                frame = convert.reformat(frame, format="yuv420p", threads=1)
                frame.pts = next(numbers)
                film.mux(stream.encode(frame))
        film.mux(stream.encode())
    return editor.transitions
