"""The review of one commit of a real repository against its parent, such as mozilla/bigquery-etl's aa2ac831c.

With `--table NAME`, `impact` of that table, `doctor` and `init` are timed too.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, compare, once, ratio
from tests.support.repos import git

VERDICTS = (0, 1, 3)  # real commits have gaps too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=lambda path: Path(path).absolute())
    parser.add_argument("commit")
    parser.add_argument("folder")
    parser.add_argument("dialect")
    parser.add_argument("--beside", type=lambda path: Path(path).absolute(), help="another downwind to time")
    parser.add_argument("--table")
    given = parser.parse_args()
    question = ["review", given.folder, "--base", "HEAD~1", "--dialect", given.dialect, "--format", "json"]
    programs = {given.commit: DOWNWIND} | ({f"{given.commit}, beside": given.beside} if given.beside else {})
    with tempfile.TemporaryDirectory() as work:
        git(work, "clone", "--quiet", "--shared", "--no-checkout", given.clone, ".")
        git(work, "checkout", "--quiet", given.commit)
        runs = {name: partial(once, [program, *question], Path(work), VERDICTS) for name, program in programs.items()}
        medians = compare(runs, repeats=1)
        others = [["impact", given.table], ["doctor"], ["init", given.folder, "--ci", "none"]] if given.table else []
        compare({each[0]: partial(once, [DOWNWIND, *each], Path(work), VERDICTS) for each in others}, repeats=1)
    if given.beside:
        ratio(medians, *reversed(runs))


if __name__ == "__main__":
    main()
