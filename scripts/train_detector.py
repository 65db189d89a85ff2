"""Remake scenecol/assets/shots/learned.safetensors.

Usage: python scripts/train_detector.py FOOTAGE WORK
FOOTAGE holds NAME.mp4 with NAME.transnet.txt. WORK takes about 4 GB, and lets a run resume.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from edits import (
    GRADUAL_MARGIN_FRAMES,
    doubtful_spans,
    labelled_videos,
    load_takes,
    model_transitions,
    write_edit,
)
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots import learned
from scenecol.shots.detector import WEIGHTS
from scenecol.shots.gap_features import gap_features
from scenecol.timeline.values import Transition

EDIT_SECONDS = 90
CHANNELS = 80
WINDOW_GAPS = 128
BATCH_WINDOWS = 24
PEAK_LEARNING_RATE = 4e-3
# Each window's features are shifted at random, by this share of their spread.
NOISE_SHARE = 0.08
REAL_REPEATS = 3
REPORT_STEPS = 500
IGNORED = -100  # The class that torch's cross entropy leaves out.


class Network(nn.Module):
    """The trainable form of `learned.network`; the two share their weights' names."""

    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", examples.mean(dim=0))
        self.register_buffer("spread", examples.std(dim=0))
        self.enter = nn.Linear(examples.shape[1], CHANNELS)
        self.look = nn.ModuleList(
            nn.Linear(learned.TAPS * CHANNELS, CHANNELS) for _ in learned.DILATIONS
        )
        self.mix = nn.ModuleList(nn.Linear(CHANNELS, CHANNELS) for _ in learned.DILATIONS)
        self.leave = nn.Linear(CHANNELS, learned.OUTPUTS)

    def forward(self, inputs: Tensor) -> Tensor:
        state = self.enter((inputs - self.mean) / self.spread)
        for look, mix, dilation in zip(self.look, self.mix, learned.DILATIONS, strict=True):
            padded = functional.pad(state.relu(), (0, 0, dilation, dilation))
            taps = [padded[:, tap * dilation :][:, : state.shape[1]] for tap in range(learned.TAPS)]
            state = state + mix(look(torch.cat(taps, dim=-1)).relu())
        return self.leave(state.relu())


def example(
    video: Path, transitions: Sequence[Transition], unsure: Sequence[tuple[int, int]] = ()
) -> np.ndarray:
    """(gaps, features + 2): each gap's features, its class, and whether it is central.

    The video is played forward and then backward, which doubles the examples at little cost.
    """
    reel = Reel.scan(Film.open(video), learned.Learned.density, learned.Learned.size)
    frames = learned.sample_frames(reel)
    targets = np.zeros((len(frames) - 1, 2), np.float32)
    classes, is_central = targets.T

    def gaps(start: int, end: int) -> slice:
        return slice(max(frames.searchsorted(start) - 1, 0), frames.searchsorted(end))

    for found in transitions:
        quarter = (found.end_frame - found.start_frame) // 4
        classes[gaps(found.start_frame, found.end_frame)] = 1 + learned.KINDS.index(found.kind)
        is_central[gaps(found.middle_frame - quarter, found.middle_frame + quarter)] = 1
    for span in unsure:
        classes[gaps(*span)] = IGNORED
    forward = learned.features(reel, frames)
    backward = gap_features(reel.pictures(frames[::-1]), -reel.film.times[frames[::-1]])
    return np.block([[forward, targets], [backward, targets[::-1]]]).astype(np.float16)


def real_example(video: Path) -> np.ndarray:
    """The model labels' cuts are trusted, but not the extent of their gradual transitions."""
    listed = model_transitions(video)
    margin = GRADUAL_MARGIN_FRAMES
    unsure = [(t.start_frame - margin, t.end_frame + margin) for t in listed if t.kind != "cut"]
    return example(video, listed, unsure + doubtful_spans(video))


def train(examples: Tensor, steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    network = Network(examples[::7, :-2].float())  # A part is enough for the mean and the spread.
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, total_steps=steps, pct_start=0.1
    )
    loss_sum = 0.0
    for step in range(steps):
        firsts = torch.randint(len(examples) - WINDOW_GAPS, (BATCH_WINDOWS, 1))
        batch = examples[firsts + torch.arange(WINDOW_GAPS)].float()
        inputs = batch[..., :-2]
        kind = batch[..., -2].long()
        central = batch[..., -1]
        noise = NOISE_SHARE * network.spread * torch.randn(BATCH_WINDOWS, 1, inputs.shape[-1])
        logits = network(inputs + noise)
        loss = functional.cross_entropy(logits[..., :-1].flatten(0, 1), kind.flatten())
        loss += functional.binary_cross_entropy_with_logits(
            logits[..., -1], central, weight=(kind != IGNORED).float()
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        loss_sum += loss.item()
        if (step + 1) % REPORT_STEPS == 0:
            print(f"step {step + 1}: loss {loss_sum / REPORT_STEPS:.4f}", flush=True)
            loss_sum = 0.0
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--edits", type=int, default=400)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one a member")
    parser.add_argument("--out", type=Path, default=WEIGHTS["learned"])
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    videos = labelled_videos(arguments.footage, held_out=False)
    takes = load_takes(videos, work)

    def synthetic_example(seed: int) -> np.ndarray:
        path = work / "edit.mkv"
        return example(path, write_edit(takes, seed, EDIT_SECONDS, path))

    def stored(name: str, make: Callable[[Any], np.ndarray], source: object) -> np.ndarray:
        if not (work / f"{name}.npy").exists():
            np.save(work / f"{name}.npy", make(source))
        return np.load(work / f"{name}.npy")

    real = [stored(f"real-{video.stem}", real_example, video) for video in videos]
    edits = [stored(f"edit-{seed}", synthetic_example, seed) for seed in range(arguments.edits)]
    table = torch.from_numpy(np.concatenate(real * REAL_REPEATS + edits))
    members = [train(table, arguments.steps, seed).state_dict() for seed in arguments.seeds]
    stacked = {name: torch.stack([member[name] for member in members]) for name in members[0]}
    save_file(stacked, arguments.out)


if __name__ == "__main__":
    main()
