"""Work for `batch.run` that misbehaves on request. Workers import it, so it stays light."""

import logging
import os
import time
from pathlib import Path

from scenecol import progress
from scenecol.errors import FilmError, ModelError
from scenecol.support import files


def act(path: Path):
    """Note this process in `path`, and do what its name says."""
    is_retry = path.exists()
    path.write_text(str(os.getpid()))
    match path.stem:
        case "crash":
            os._exit(9)
        case "stumble" if not is_retry:
            os._exit(9)
        case "hang":
            time.sleep(600)
        case "slow":
            with progress.task("Working") as advance:
                for _ in range(30):
                    time.sleep(0.2)
                    advance(1)
        case "refuse":
            os.write(1, b"What a C library prints must not pass for an answer.")
            raise FilmError("refused")
        case "bug":
            raise ZeroDivisionError
        case "talk":
            time.sleep(1 if path.suffix == ".late" else 0)
            print(path.name)
            logging.getLogger("scenecol").info(path.name)
        case "model":
            while path.suffix == ".after-talk" and not path.with_name("talk.soon").exists():
                time.sleep(0.05)
            raise ModelError("damaged model")
        case "write":
            with (
                files.atomic(path.with_name("out")) as partial,
                progress.task("Writing") as advance,
            ):
                partial.touch()
                while True:
                    time.sleep(0.05)
                    advance(1)
    return path.name
