"""Independent points of a sweep: seeded, cached on disk, and spread over processes or a Dask cluster.

Settings come from the environment, so that they also reach a notebook under papermill or Jupyter:
`REPLICALAB_JOBS`, `REPLICALAB_SCHEDULER`, `REPLICALAB_FRESH` and `REPLICALAB_CACHE`.
"""

import contextlib
import os
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypeVar

import joblib

from replicalab.checks import Seed, checked, convert, whole
from replicalab.files import write_whole
from replicalab.fingerprint import Fingerprint, spawn_seed
from replicalab.progress import progress_bar
from replicalab.sources import cache_folder, source_digest

T = TypeVar("T")
Jobs = Annotated[int, whole(1, 1024)]

# For the figures' provenance: points computed and reused, and the CPU time spent on them by other processes.
ledger: Counter[str] = Counter()


class SweepError(RuntimeError):
    """A sweep stopped. Its finished points are in the cache."""


@checked
def sweep(
    task: Callable[..., T], points: Iterable[Mapping[str, Any]], *, seed: Seed | None = None, label: str = ""
) -> list[T]:
    """`[task(**point) for point in points]`, computing only the points that are not in the cache.

    With `seed`, each call also gets a `seed` of its own, spawned from this one and the point's values. A cached
    result is used only if the arguments and all the code and global variables that `task` reaches are the same.
    """
    label = label or getattr(task, "__name__", "sweep")
    calls = [dict(point) for point in points]
    if seed is not None:
        calls = [call | {"seed": spawn_seed(seed, call)} for call in calls]
    fingerprint = Fingerprint()
    code = fingerprint([task, *map(version, ("numpy", "scipy", "numba"))])
    files = [cache_folder() / "points" / code / fingerprint(sorted(call.items())) for call in calls]

    results, pending = {}, dict(zip(files, calls, strict=True))
    if os.environ.get("REPLICALAB_FRESH", "0") in ("", "0"):
        for file in set(files):
            with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                results[file], seconds = pickle.loads(file.read_bytes())
                ledger.update(points_reused=1, cpu_seconds=seconds)
                del pending[file]
    if pending:
        evaluate = joblib.delayed(_evaluate)
        jobs = [evaluate(task, call, file, label, fingerprint.sources) for file, call in pending.items()]
        with _workers(len(jobs)) as parallel, progress_bar(label, len(set(files)), len(results)) as bar:
            before = time.process_time()
            for file, result, seconds in parallel(jobs):
                write_whole({file: pickle.dumps((result, seconds))})
                results[file] = result
                ledger.update(points_computed=1, cpu_seconds=seconds)
                bar.update()
            ledger.subtract(cpu_seconds=time.process_time() - before)  # type: ignore[call-overload]
    return [results[file] for file in files]


def _evaluate(
    task: Callable[..., T], call: dict[str, Any], file: Path, label: str, sources: dict[str, str]
) -> tuple[Path, T, float]:
    for module, digest in sources.items():
        if source_digest(module) != digest:
            raise SweepError(f"a worker has another version of {module}; restart the kernel and the workers")
    before = time.thread_time()
    try:
        return file, task(**call), time.thread_time() - before
    except Exception as error:
        point = ", ".join(f"{name}={value!s:.80}" for name, value in call.items())
        raise SweepError(f"{label} failed at {point}: {type(error).__name__}: {error}") from error


@contextlib.contextmanager
def _workers(points: int) -> Iterator[joblib.Parallel]:
    options = {"return_as": "generator_unordered", "batch_size": 1, "max_nbytes": None}
    if address := os.environ.get("REPLICALAB_SCHEDULER"):
        with connect(address), joblib.parallel_config(backend="dask", wait_for_workers_timeout=3600):
            yield joblib.Parallel(-1, pre_dispatch="all", **options)
        return
    jobs = convert("REPLICALAB_JOBS", os.environ.get("REPLICALAB_JOBS") or joblib.cpu_count(), Jobs)
    try:
        yield joblib.Parallel(jobs if points > 1 else 1, **options)
    except BrokenExecutor as error:
        raise SweepError(
            "a worker was killed, perhaps for lack of memory; a rerun goes on from here"
        ) from error


def connect(address: str) -> Any:
    """A client of the Dask scheduler at `address`."""
    try:
        from distributed import Client

        return Client(address, timeout=5)
    except ImportError:
        raise SweepError("a scheduler needs Dask: install replicalab with its extra [cluster]") from None
    except (OSError, ValueError):
        raise SweepError(f"no Dask scheduler answers at {address}") from None
