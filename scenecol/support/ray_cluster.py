"""Run a batch's films on a Ray cluster, which must see the same files under the same paths."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from scenecol.errors import ScenecolError, UsageError
from scenecol.support.workers import WORKERS_PER_GPU, Result, run_in_workers, worker_error

RETRIES = 3
CLUSTER_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
# Given one of these, Ray would start a cluster of its own, open to the network.
NEW_CLUSTER_ADDRESSES = ("", "local")


def run_on_ray(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    at_once: int,
    address: str,
    patience: float,
    device: str | None,
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's index and Result as it finishes. Closing the generator cancels the rest."""
    with _connected(address) as ray:
        gpu_share = _gpu_share(ray, address, device)
        task = ray.remote(num_cpus=1, num_gpus=gpu_share, max_retries=RETRIES)(_run_one)
        waiting = enumerate(items)
        running: dict[Any, int] = {}
        try:
            while True:
                for index, item in islice(waiting, at_once - len(running)):
                    running[task.remote(function, item, patience)] = index
                if not running:
                    return
                (finished,), _ = ray.wait(list(running))
                index = running.pop(finished)
                try:
                    result = ray.get(finished)
                except ray.exceptions.RayError as error:
                    cause = f"was lost to Ray's {type(error).__name__}"
                    result = Result(error=worker_error(items[index], cause))
                yield index, result
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


def _gpu_share(ray: Any, address: str, device: str | None) -> float:
    has_gpus = ray.cluster_resources().get("GPU", 0) > 0
    if device == "cuda" and not has_gpus:  # Ray would wait for one for ever.
        raise UsageError(f"{address}: the cluster has no GPU. Leave out --device, or give cpu.")
    return 1 / WORKERS_PER_GPU if has_gpus and device in (None, "cuda") else 0


def _run_one(function: Callable[[Any], Any], item: Any, patience: float) -> Result:
    """A Ray task. It supervises a worker of its own, because Ray does not notice a hang."""
    [(_, result)] = run_in_workers(function, [item], 1, 1, patience)
    return result


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Yield the module `ray`, connected to a running cluster."""
    if address in NEW_CLUSTER_ADDRESSES:
        raise UsageError("--ray needs the address of a running cluster. Leave it out to work here.")
    with ExitStack() as cleanup:
        # Ray then opens no socket towards 8.8.8.8 to learn our address. It has that from our node.
        if CLUSTER_VARIABLE not in os.environ:
            os.environ[CLUSTER_VARIABLE] = "0"
            cleanup.callback(os.environ.pop, CLUSTER_VARIABLE, None)
        try:
            import ray
        except ImportError as error:
            message = "Ray is not installed. Run `pip install 'scenecol[ray]'`."
            raise ScenecolError(message) from error
        try:
            if not ray.is_initialized():
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                cleanup.callback(ray.shutdown)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().partition("\n")[0]
            message = f"{address}: cannot join Ray ({cause}). See `ray status`."
            raise ScenecolError(message) from error
        yield ray
