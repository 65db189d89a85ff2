"""Time whole commands, with no cache, beside PySceneDetect. Prints a Markdown table.

An INPUT is a film or a folder of films. The peer takes no folder, so it gets its best case there:
its Python call on each film, in one process. Nothing else should be running.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEER_ON_FOLDER = """
import pathlib, sys, scenedetect
for film in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    scenes = scenedetect.SceneManager()
    scenes.add_detector(scenedetect.AdaptiveDetector())
    scenes.detect_scenes(scenedetect.open_video(str(film), backend="pyav"))
"""
IN_PYTHON = "python -c 'import scenecol, sys; scenecol.{}' {{input}}"
COMMANDS = {
    "peer": "scenedetect -q -b pyav -i {input} detect-adaptive",
    "segment": "segment-scenes {input} --no-cache",
    "shots": "scenecol shots {input} --no-cache",
    "quick": "segment-scenes {input} --no-cache --quick",
    "python-segment": IN_PYTHON.format("segment(sys.argv[1], cache=False)"),
    "python-shots": IN_PYTHON.format("detect_shots(sys.argv[1], cache=False)"),
    "python-quick": IN_PYTHON.format("segment(sys.argv[1], cache=False, quick=True)"),
    "peer-images": "scenedetect -q -b pyav -i {input} -o {out} detect-adaptive save-images",
    "summarize": "scenecol summarize {input} --out {out}/summary",
    "tag": "scenecol tag {input}",
    "ingest": "scenecol ingest {input} --library {out}/library",
    "embed": "segment-scenes {input} --no-cache -o {out}/{{name}}.mkv",
    "review": "segment-scenes {input} --no-cache -o {out}/{{name}}.html",
}


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(name: str, source: Path) -> Cost:
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as errors:
        program, *words = (w.format(input=source, out=out) for w in shlex.split(COMMANDS[name]))
        if name == "peer" and source.is_dir():
            program, words = "python", ["-c", PEER_ON_FOLDER, str(source)]
        start = time.perf_counter()
        process = subprocess.Popen(
            [Path(sys.executable).with_name(program), *words],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | {"SCENECOL_CACHE": f"{out}/cache"},
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{name} failed on {source}:\n{errors.read().decode()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=1, help="report the median of this many")
    parser.add_argument(
        "--commands",
        nargs="+",
        choices=COMMANDS,
        default=["peer", "segment", "shots", "quick"],
        help="speeds are relative to the first",
    )
    arguments = parser.parse_args()
    print("| Input | Command | Wall s | CPU s | Peak MB | Speed |\n|---|---|--:|--:|--:|--:|")
    for source in arguments.inputs:
        # Taking turns spreads a busy spell of the machine over all commands.
        runs = [[measure(n, source) for n in arguments.commands] for _ in range(arguments.runs)]
        costs = [
            Cost(*map(statistics.median, zip(*tries, strict=True)))
            for tries in zip(*runs, strict=True)
        ]
        for name, (wall, cpu, peak) in zip(arguments.commands, costs, strict=True):
            speed = costs[0].wall_seconds / wall
            row = f"| {source.name} | {name} | {wall:.1f} | {cpu:.1f} | {peak:.0f} | {speed:.2f}x |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
