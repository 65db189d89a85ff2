"""Draw a detector's signal with the transitions that it found."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from scenecol.shots.detector import Detection
from scenecol.support import files
from scenecol.timeline.values import Transition

COLOURS = {"cut": "#d55e00", "dissolve": "#0072b2", "fade": "#009e73", "wipe": "#cc79a7"}


def draw(detection: Detection, truth: Sequence[Transition], title: str, path: Path) -> None:
    inches = min(max(12, len(detection.frames) / 150), 100)
    figure = Figure((inches, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="frame", ylabel="signal", xmargin=0)
    axes.set_title(title, parse_math=False)
    for found in detection.transitions:
        axes.axvspan(found.start_frame, found.end_frame, color=COLOURS[found.kind], alpha=0.35)
    axes.plot(detection.frames, detection.signal, color="black", linewidth=0.7)
    legend = [Patch(color=colour, alpha=0.35, label=kind) for kind, colour in COLOURS.items()]
    middles = [true.middle_frame for true in truth]
    marks = axes.plot(
        middles, [1] * len(truth), "kv", transform=axes.get_xaxis_transform(), label="true"
    )
    figure.legend(handles=[*legend, *marks[: len(truth)]], loc="outside right upper")
    with files.atomic(path) as partial:
        figure.savefig(partial)
