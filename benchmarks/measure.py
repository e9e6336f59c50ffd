"""Times whole processes. Run a benchmark from the repository's root, as `python -m benchmarks.NAME`."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import downwind

DOWNWIND = Path(sys.executable).with_name("downwind")

# The files of the base, and those that the pull request writes.
Change = tuple[dict[str, str], dict[str, str]]

_QUIET = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_DISABLE_VERSION_CHECK": "1",
    "DATAHUB_TELEMETRY_ENABLED": "false",
}


class Measure(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def once(command: Sequence[object], folder: Path, codes: Sequence[int] = (0, 1)) -> Measure:
    """Peak memory is that of the largest process. A run with gaps did not do the work, so it fails."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | _QUIET, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            output.seek(0)
            sys.exit(f"{command} exited {process.returncode}:\n{output.read()[-2000:].decode(errors='replace')}")
    return Measure(elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(runs: Mapping[str, Callable[[], Measure]], repeats: int) -> dict[str, Measure]:
    """Print and return medians. The runs take turns, so that a busy moment on the machine falls on all alike."""
    compileall.compile_dir(Path(downwind.__file__).parent, quiet=1)  # as an install does
    taken: dict[str, list[Measure]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, run in runs.items():
            taken[name].append(run())
    medians = {name: Measure(*map(statistics.median, zip(*all_, strict=True))) for name, all_ in taken.items()}
    for name, (seconds, cpu_seconds, megabytes) in medians.items():
        print(f"{name:<44} {seconds:8.2f} s {cpu_seconds:8.2f} s of CPU {megabytes:6.0f} MB")
    return medians


def ratio(medians: Mapping[str, Measure], slower: str, faster: str) -> None:
    one, other = medians[slower], medians[faster]
    print(f"  {slower} / {faster}: {one.seconds / other.seconds:.2f}, in CPU {one.cpu_seconds / other.cpu_seconds:.2f}")


def forget(*paths: Path) -> None:
    """Drop files from the operating system's cache. downwind keeps no cache of its own."""
    for file in (file for path in paths for file in (path, *path.rglob("*")) if file.is_file()):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def review(folder: Path, *arguments: str, program: Path = DOWNWIND) -> Measure:
    forget(folder)
    return once([program, "review", "--base", "main", "--format", "json", *arguments], folder)
