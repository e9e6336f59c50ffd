"""Proposes a `predict` for a model whose code saves it to a file."""

import json
import os
import re
from pathlib import Path

from downwind.mlcode import CodeModel

_LOADABLE = (".joblib", ".pkl", ".pickle", ".sav", ".json", ".ubj", ".txt", ".model", ".bin", ".bst", ".lgb", ".xgb")


def proposal(name: str, code: CodeModel, root: Path, folder: Path) -> tuple[str, str] | None:
    """The heading and the line, for settings in `folder` of the repository at `root`. A file that exists wins."""
    files = [root / path for path in code.artifacts if path.lower().endswith(_LOADABLE)]
    if not files:
        return None
    path = Path(os.path.relpath(max(files, key=Path.is_file), folder)).as_posix()
    key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name)
    return f"[models.{key}]", f"predict = {json.dumps(path, ensure_ascii=False)}"
