"""The process of a `predict` has the model's Python, and outlives neither its time limit nor downwind."""

import os
import subprocess
import sys
import venv
from pathlib import Path
from select import select

import pytest

from downwind.config.settings import Config, ModelSettings
from downwind.measure.models.predictors import open_predictor

# It starts a child, says so through a pipe that both then hold open, and never lets another thread run.
STUCK = """
import os, re, subprocess
def predict(rows):
    held = os.open("held", os.O_WRONLY)
    subprocess.Popen(["sleep", "120"], stdout=held)
    os.write(held, b"started")
    re.match("(a*)*b", "a" * 32)
"""
PARENT = """
from downwind.config.settings import Config, MeasureSettings, ModelSettings
from downwind.measure.models.predictors import open_predictor
try:
    config = Config(measure=MeasureSettings(timeout="{seconds}s"))
    with open_predictor(ModelSettings(predict="stuck:predict"), config) as predictor:
        predictor.predict(["n"], [[1]])
finally:
    input()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a named pipe.")
@pytest.mark.parametrize("end", ["killed", "timed out"])
def test_a_predict_and_its_children_end(end):
    Path("stuck.py").write_text(STUCK)
    os.mkfifo("held")
    script = PARENT.format(seconds=120 if end == "killed" else 3)
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as parent:
        with Path("held").open("rb", buffering=0) as held:
            assert held.read(7) == b"started"
            if end == "killed":
                parent.kill()
            has_ended = select([held], [], [], 20)[0] and held.read() == b""
        parent.kill()
    assert has_ended


def test_it_runs_in_the_active_environment(monkeypatch):
    venv.create("theirs")
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("theirs").resolve()))
    Path("where.py").write_text("import os, sys\ndef predict(rows):\n    return [os.path.basename(sys.prefix)]\n")
    with open_predictor(ModelSettings(predict="where:predict"), Config()) as predictor:
        assert predictor.predict(["n"], [[1]])[0].value == "theirs"
