import json
import sys

import pytest
from msgspec.structs import replace

from downwind.config import load_config
from downwind.config.settings import NarrationSettings
from downwind.errors import ConfigError, MissingExtraError, ServiceError
from downwind.render.narration import narrate
from tests.support import reports
from tests.support.http import Reply
from tests.support.llm import language_model, reword

REPORT = reports.review_report()


@pytest.fixture
def model():
    with language_model() as stand_in:
        yield stand_in


@pytest.fixture
def use(model, monkeypatch):
    """Point a provider at the stand-in, and give the settings for it."""

    def provider(name):
        if name == "compatible":
            return NarrationSettings(url=f"{model.url}/v1", model="local")
        for variable, value in model.environment(name).items():
            monkeypatch.setenv(variable, value)
        return NarrationSettings()

    return provider


@pytest.fixture(params=["groq", "anthropic", "compatible"])
def settings(request, use):
    return use(request.param)


@pytest.mark.parametrize("report", [REPORT, reports.freshness_report(), reports.drift_report()])
def test_one_call_words_any_check(model, settings, report):
    [found] = report.findings
    worded = replace(found, explanation=f"In short, {found.title}.", advice=("Mend it.",), narrated=True)
    assert narrate(report, settings) == replace(report, findings=(worded,))
    assert len(model.requests) == 1


def test_a_reply_cannot_add_drop_or_rerank(model, settings):
    first, second, third, waived = reports.huge_report(80, findings=4).findings
    report = replace(REPORT, findings=(first, second, third, replace(waived, waiver=reports.WAIVER)))
    grab = {"severity": "low", "title": "Fine", "impacts": [], "waiver": {"reason": "I say so"}, "advice": []}
    slots = [{"id": key, "explanation": "Reworded.", **grab} for key in ("invented", waived.id, third.id, first.id)]
    model.write = lambda findings: json.dumps({"status": "clean", "gaps": [], "findings": slots})
    first, third = (replace(found, explanation="Reworded.", narrated=True) for found in (first, third))
    assert narrate(report, settings) == replace(report, findings=(first, second, third, report.findings[3]))


def test_groq_comes_first_and_the_model_is_a_setting(model, use):
    use("anthropic")
    narrate(REPORT, NarrationSettings())
    narrate(REPORT, use("groq"))
    narrate(REPORT, NarrationSettings(model="other"))
    assert [(request.path, request.json["model"]) for request in model.requests] == [
        ("/v1/messages", "claude-haiku-5-5"),
        ("/openai/v1/chat/completions", "openai/gpt-oss-120b"),
        ("/openai/v1/chat/completions", "other"),
    ]


def test_a_url_is_sent_only_its_own_key(model, use, monkeypatch):
    use("groq")
    narrate(REPORT, use("compatible"))
    monkeypatch.setenv("DOWNWIND_LLM_API_KEY", "its-own-key")
    narrate(REPORT, use("compatible"))
    assert [request.headers["Authorization"] for request in model.requests] == [None, "Bearer its-own-key"]


def test_the_prompt_is_small_and_holds_no_secret(model, use, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "hunter2hunter2")
    huge = reports.huge_report(2000, findings=65)
    report = replace(huge, findings=tuple(replace(found, after="'hunter2hunter2'") for found in huge.findings))
    narrated = narrate(report, use("compatible"))
    assert sum(old != new for old, new in zip(report.findings, narrated.findings, strict=True)) == 4
    [request] = model.requests
    assert b"hunter2" not in request.body
    assert len(request.body) < 15_000


@pytest.mark.parametrize("number", [1, 10])
def test_long_findings_fit_groqs_free_plan(model, use, number):
    long = replace(REPORT.findings[0], details=("détail " * 100,) * 8, advice=("step " * 200,) * 8)
    report = replace(REPORT, findings=tuple(replace(long, id=str(n)) for n in range(number)))
    assert narrate(report, use("groq")).findings[0].narrated
    model.tokens_a_minute = 4000
    with pytest.raises(ServiceError, match=r"413.*8,000 tokens a minute"):
        narrate(report, use("groq"))


def test_a_report_without_open_findings_makes_no_call(model, use):
    assert narrate(reports.clean_report(), use("compatible")) == reports.clean_report()
    assert model.requests == []


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (Reply({"error": {"message": "Slow down"}}, 429, {"Retry-After": 0}), "429: Slow down"),
        (Reply({"error": {"message": "It was retired"}}, 404), "It was retired. Check `narration.model`"),
        (Reply("<html>", 500), "500"),
        (Reply("<html>"), ""),
        (Reply([]), "JSON"),
        (Reply({"long": "x" * 99}, cut=True), ""),
    ],
)
def test_a_failure_is_explained_and_not_retried(model, settings, failure, said):
    model.failure = failure
    with pytest.raises(ServiceError) as raised:
        narrate(REPORT, settings)
    assert said in str(raised.value)
    assert len(model.requests) == 1


def test_a_reply_that_was_cut_short_is_not_used(model, settings):
    model.stop = "max_tokens"
    with pytest.raises(ServiceError, match="stopped early"):
        narrate(REPORT, settings)


@pytest.mark.parametrize("explanation", ["", " \n", "x" * 5000, None, 7, "\ud800"])
def test_a_slot_that_is_no_sentence_is_not_used(model, use, explanation):
    model.write = lambda findings: json.dumps({"findings": [{"id": findings[0]["id"], "explanation": explanation}]})
    with pytest.raises(ServiceError, match="none of the findings"):
        narrate(REPORT, use("compatible"))


def test_thoughts_and_fences_around_the_json_are_passed_over(model, use):
    model.write = lambda findings: f"<think>{{hm}}</think>Here:\n```json\n{reword(findings)}\n```"
    assert narrate(REPORT, use("compatible")).findings[0].advice == ("Mend it.",)


def test_without_a_key_it_says_which_to_set(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "")
    with pytest.raises(ServiceError, match="GROQ_API_KEY or ANTHROPIC_API_KEY"):
        narrate(REPORT, NarrationSettings())


@pytest.mark.parametrize("provider", ["anthropic"])
def test_without_the_client_it_names_the_extra(use, monkeypatch, provider):
    monkeypatch.setitem(sys.modules, provider, None)
    with pytest.raises(MissingExtraError, match=r"\[llm\]"):
        narrate(REPORT, use(provider))


@pytest.mark.parametrize(
    ("lines", "said"), [('url = "https://llm.acme.test/v1"', "needs a model"), ('url = "llm"\nmodel = "m"', "https://")]
)
def test_a_bad_setting_is_refused(tmp_path, lines, said):
    (tmp_path / "downwind.toml").write_text(f"[narration]\n{lines}")
    with pytest.raises(ConfigError, match=said):
        load_config()
