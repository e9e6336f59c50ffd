"""`make accuracy`: measure every set, print the figures, and write them into benchmarks/README.md."""

import os
import re
from contextlib import chdir
from tempfile import TemporaryDirectory

from benchmarks.accuracy import definitions, pipelines, queries, shop
from tests.conftest import OUTSIDE
from tests.support.needs import ROOT

PAGE = ROOT / "benchmarks/README.md"
BLOCK = re.compile(r"(?s)(?<=<!-- make accuracy -->\n).*?(?=<!-- end -->)")

SETS = {
    "Shop, reviewed": shop.reviewed,
    "Shop, measured": shop.measured,
    "Written SQL": queries.written,
    "Generated SQL": queries.generated,
    "Business definitions": definitions.business,
    "Definitions in the tests": definitions.in_the_tests,
    "Pipelines": pipelines.checked,
}


def main() -> None:
    for variable in [name for name in os.environ if name.startswith(OUTSIDE)]:
        del os.environ[variable]
    rows = ["| Cases | What is counted | Result |\n|---|---|--:|\n"]
    for name, measure in SETS.items():
        print(name, flush=True)
        with TemporaryDirectory() as folder, chdir(folder):
            for number, figure in enumerate(measure()):
                print(f"{figure!s:>16}  {figure.what}")
                rows.append(f"| {'' if number else name} | {figure.what} | {figure} |\n")
    page, blocks = BLOCK.subn("".join(rows), PAGE.read_text(encoding="utf-8"))
    if blocks != 1:
        raise SystemExit(f"{PAGE} must have one block from <!-- make accuracy --> to <!-- end -->.")
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
