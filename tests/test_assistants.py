"""`downwind mcp` as a process of its own, asked by the SDK's client."""

import json
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.bikes import FILES, RIDES
from tests.support.cli import run
from tests.support.repos import git, repository, write

MILES = {"models/rides.sql": RIDES.replace("1000", "1609")}


def converse(talk):
    async def connected():
        server = StdioServerParameters(command=str(Path(sys.executable).with_name("downwind")), args=["mcp", "repo"])
        async with Client(server) as client:

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else json.loads(result.content[0].text)

            await talk(client, ask)

    anyio.run(connected)


def test_an_assistant_asks_edits_and_asks_again():
    repository(
        "repo",
        FILES | {"downwind.toml": '[models.duration]\npredict = "trap:answers"\n', "trap.py": "open('ran', 'w')"},
    )

    async def talk(client, ask):
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ["models", "impact", "review"], True
        )

        duration, demand = (await ask("models"))["models"]
        assert (duration["owners"], demand["use"]) == ("@bikes/routing", "not known to be deployed")
        assert duration["reads"] == ["trained on warehouse.analytics.rides: km and minutes"]

        (hit,) = (await ask("impact", table="stg_rides", column="meters"))["impacts"]
        assert hit["path"] == "stg_rides.meters -> rides.km -> duration (ml/duration.py:4 reads it)"
        assert "Did you mean" in await ask("impact", table="rides", column="minuts")

        assert (await ask("review"))["outcome"] == "passed"
        write("repo", MILES)
        answer = await ask("review")
        assert (answer["outcome"], answer["findings"][0]["reaches"]) == ("failed", "duration")
        write("repo", {"models/rides.sql": f"-- Rides\n{RIDES}"})
        assert (await ask("review", base="main"))["outcome"] == "passed"
        assert "--output" in await ask("review", base="--output=x")

    converse(talk)
    assert git("repo", "status", "--short") == "M models/rides.sql"


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setitem(sys.modules, "downwind.assistants.server", None)
    result = run("mcp")
    assert (result.exit_code, "[mcp]" in result.stderr) == (2, True)


@pytest.mark.parametrize(("more", "outcome"), [((), "failed"), (("--fail-on", "never"), "passed")])
def test_the_command_line_has_the_same_brief_form(more, outcome):
    write(repository(".", FILES), MILES)
    answer = json.loads(run("review", "--base", "main", "--format", "brief", *more).stdout)
    assert (answer["outcome"], answer["findings"][0]["now"]) == (outcome, "meters / 1609")


def test_a_brief_answer_stays_short_and_counts_what_it_leaves_out():
    scripts = {f"ml/model_{n}.py": FILES["ml/duration.py"] for n in range(60)}
    repository(".", FILES | scripts)
    said = run("impact", "rides", "--column", "km", "--format", "brief").stdout
    assert (len(said) < 5000, json.loads(said)["left_out"]) == (True, "49 ML models")
    known = json.loads(run("doctor", "--format", "brief").stdout)
    assert len(known["models"]) + len(known["other_models"]) == 62
