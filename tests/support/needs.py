"""Programs that some tests drive. A missing one skips the test on a laptop and fails it in CI."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(what, how):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed: {how}")


def program(name, *folders):
    """A program on PATH or in one of these folders."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return Path(shutil.which(name, path=path) or missing(name, "see .ci/run"))


def tool(environment, name):
    """A program in the environment that `make tools` builds from tests/environments/<environment>.txt."""
    path = ROOT / ".tools" / environment / "bin" / name
    return path if path.exists() else missing(name, "run `make tools`")


def library(name):
    """A library of the environment in which tests/engines runs."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return missing(name, "run `make test-engines`")
