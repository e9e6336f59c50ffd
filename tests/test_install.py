"""The package as a stranger gets it: no extras, and nothing from this checkout but what is packaged."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import ROOT
from tests.support.repos import repository


def call(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.fixture
def source():
    shutil.copytree(ROOT / "src", "source/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "source")
    return Path("source").resolve()


def wheel(source):
    assert call(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", source).returncode == 0
    return next(Path("dist").glob("*.whl"))


def git_url(source):
    return f"git+{repository(source, {}).as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_in_a_clean_environment(source, package):
    assert call(sys.executable, "-m", "venv", "--without-pip", "clean").returncode == 0
    installed = call(
        sys.executable, "-m", "pip", "--python", "clean/bin/python", "install", "--no-compile", package(source)
    )
    assert installed.returncode == 0, installed.stderr
    shutil.rmtree(source)

    demo = call("clean/bin/downwind", "demo", "--keep", "taxi")
    assert demo.returncode == 0, demo.stderr
    assert "<svg" in call("clean/bin/downwind", "review", "taxi", "--base", "main", "--format", "html").stdout
    live = call("clean/bin/downwind", "catalog", "status", "--catalog", "http://127.0.0.1:1")
    assert live.returncode == 2
    assert "pip install '.[datahub]'" in live.stderr
