"""Draw a detector's signal with the transitions that it found."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from scenecol.shots.detector import Detection
from scenecol.support import files
from scenecol.timeline.values import Transition

COLOURS = {"cut": "#d55e00", "dissolve": "#0072b2", "fade": "#009e73", "wipe": "#cc79a7"}
OPACITY = 0.35
SAMPLES_PER_INCH = 150


def draw(detection: Detection, truth: Sequence[Transition], title: str, path: Path) -> None:
    """Write a chart, in the format that the suffix names. Arrows on top mark the `truth`."""
    width_inches = min(max(12, len(detection.frames) / SAMPLES_PER_INCH), 100)
    figure = Figure(figsize=(width_inches, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="frame", ylabel="signal", xmargin=0)
    axes.set_title(title, parse_math=False)
    for found in detection.transitions:
        axes.axvspan(found.start_frame, found.end_frame, color=COLOURS[found.kind], alpha=OPACITY)
    axes.plot(detection.frames, detection.signal, color="black", linewidth=0.7)

    legend: list[Artist] = [
        Patch(color=colour, alpha=OPACITY, label=kind) for kind, colour in COLOURS.items()
    ]
    if truth:
        middles = [true.middle_frame for true in truth]
        top = [1] * len(truth)  # With this transform, heights run from 0 to 1.
        legend += axes.plot(middles, top, "kv", transform=axes.get_xaxis_transform(), label="true")
    figure.legend(handles=legend, loc="outside right upper")
    with files.atomic(path) as partial:
        figure.savefig(partial)
