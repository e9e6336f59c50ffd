"""The docs fail when the code moves."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from msgspec import inspect

from downwind.checks.review.causes.edits import ReviewRule
from downwind.config import Config, load_config
from tests.support.docs import PAGES, commands
from tests.support.needs import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
OTHERS = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "benchmarks/README.md")]
DOCUMENTS = {path: path.read_text(encoding="utf-8") for path in (*OTHERS, *MANUAL)}
each_document = pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.relative_to(ROOT).as_posix())


@pytest.mark.parametrize("path", PAGES)
def test_a_generated_page_is_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == PAGES[path](), "run `make docs`"


def settings(kind):
    if isinstance(kind, inspect.StructType):
        for field in (field for field in kind.fields if field.name == field.encode_name):
            yield field.name
            yield from settings(getattr(field.type, "value_type", getattr(field.type, "item_type", field.type)))


def test_every_setting_is_in_the_reference():
    words = set(re.findall(r"\w+", DOCUMENTS[ROOT / "docs/reference.md"]))
    assert set(settings(inspect.type_info(Config))) - words == set()


def test_every_review_rule_is_explained():
    assert [rule for rule in get_args(ReviewRule) if f"`{rule}`" not in DOCUMENTS[ROOT / "docs/review.md"]] == []


def test_the_changelog_and_the_examples_have_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"(?m)^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))[0] == version
    texts = DOCUMENTS | {path: path.read_text() for path in ROOT.glob("examples/*/*.yml")}
    pin = re.compile(r"YOUR-ORG/downwind(?:\.git)?(?:@|\s+rev: )(\S+)")
    assert [path.name for path, text in texts.items() if set(pin.findall(text)) - {f"v{version}"}] == []


def test_the_readme_lists_every_page():
    readme = DOCUMENTS[ROOT / "README.md"]
    assert [path.name for path in MANUAL if f"({path.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_pages_that_messages_name_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.py"))
    assert [page for page in re.findall(r"docs/[\w/-]+\.md", source) if not (ROOT / page).exists()] == []


@each_document
def test_links_lead_somewhere(path):
    def anchors(target):
        headings = re.findall(r"(?m)^#+ (.*)", DOCUMENTS.get(target.resolve(), ""))
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    links = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", DOCUMENTS[path])]
    targets = [(path.parent / (file or path.name), anchor) for file, _, anchor in links]
    assert [(file, anchor) for file, anchor in targets if not file.exists() or anchor not in anchors(file)] == []


@each_document
def test_commands_shown_have_only_flags_that_exist(path):
    flags = {
        context.command_path: {flag for option in context.command.get_params(context) for flag in option.opts}
        for context in commands()
    }
    for line in re.findall(
        r"(?m)^(?:\$ )?(downwind (?:review|impact|freshness|drift|catalog|demo|init|doctor|watch|findings)\b.*)",
        DOCUMENTS[path],
    ):
        line = line.replace("findings --", "findings list --")
        known = flags[max((name for name in flags if line.startswith(name)), key=len)]
        used = {
            word.partition("=")[0] for word in shlex.split(line.rstrip("\\"), comments=True) if word.startswith("--")
        }
        assert used <= known, line


@each_document
def test_settings_shown_are_accepted(path):
    for example in re.findall(r"(?s)```toml\n(.*?)```", DOCUMENTS[path]):
        Path("downwind.toml").write_text(example, encoding="utf-8")
        assert isinstance(load_config(), Config)
