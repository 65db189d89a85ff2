"""What scripts/run and scripts/test do, for Windows, which has no bash.

python scripts/windows.py run [FILM [OPTION...]]
python scripts/windows.py test [PYTEST OPTION...]
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / ".venv" / "Scripts"
PYTHON = PROGRAMS / "python.exe"


def call(*command: str | Path, folder: Path | None = None) -> None:
    if status := subprocess.call(command, cwd=folder):
        sys.exit(status)


def set_up(extra: str = "") -> None:
    stamp = PROGRAMS.parent / f"installed-{extra or 'plain'}"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not (PROGRAMS / "pip.exe").exists():
        venv.create(PROGRAMS.parent, with_pip=True)
    print("Installing scenecol in .venv; the first time takes a few minutes.", file=sys.stderr)
    project = f".[{extra}]" if extra else "."
    call(PYTHON, "-m", "pip", "install", "--quiet", "--editable", project, folder=ROOT)
    stamp.touch()


def run(arguments: list[str]) -> None:
    set_up()
    if not arguments:
        sample = ROOT / "build" / "sample.mkv"
        if not sample.exists():
            call(PYTHON, ROOT / "scripts" / "make_sample.py", sample)
        print("No film was given, so this is build/sample.mkv.", file=sys.stderr)
        arguments = [str(sample)]
    call(PROGRAMS / "segment-scenes.exe", *arguments)


def test(arguments: list[str]) -> None:
    set_up("test")
    in_parallel = ["--numprocesses=auto", "--maxprocesses=8", "--dist=loadfile"]
    call(PYTHON, "-m", "pytest", *in_parallel, *arguments, folder=ROOT)


if __name__ == "__main__":
    task = {"run": run, "test": test}.get("".join(sys.argv[1:2]))
    if task is None or sys.platform != "win32":
        sys.exit(__doc__)
    try:
        task(sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
