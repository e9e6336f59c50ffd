"""One call to Groq, Anthropic or any server with OpenAI's chat API. None is retried: a retry is a second call."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from downwind.config.settings import NarrationSettings
from downwind.errors import ServiceError
from downwind.render.content.safety import one_line
from downwind.render.narration.prompt import INSTRUCTIONS, REPLY_SCHEMA
from downwind.support.environment import variable
from downwind.support.extras import needs_extra
from downwind.support.nested import text, texts
from downwind.support.secrets import redact

GROQ_MODEL = "openai/gpt-oss-120b"
ANTHROPIC_MODEL = "claude-haiku-5-5"

_TIMEOUT = 60.0
_MAX_TOKENS = 4096
_MODEL_HINT = "Check `narration.model`: providers retire their models."
_HINTS = {
    400: _MODEL_HINT,
    401: "Check the API key.",
    403: "Check the API key.",
    404: _MODEL_HINT,
    413: "The call needs 8,000 tokens a minute. Choose a plan or a `narration.model` that allows them.",
}


def ask(facts: str, settings: NarrationSettings) -> str:
    """The model's reply, from the configured URL, else from the provider whose key is set."""
    if settings.url and settings.model:
        # A key of its own, so that a URL in a file is never sent the key of a provider.
        key = variable("DOWNWIND_LLM_API_KEY")
        return _compatible("the language model", settings.url, key, _chat(facts, settings.model))
    if key := variable("GROQ_API_KEY"):
        url = (variable("GROQ_BASE_URL") or "https://api.groq.com").rstrip("/") + "/openai/v1"
        request = _chat(facts, settings.model or GROQ_MODEL) | {"max_completion_tokens": _MAX_TOKENS}
        return _compatible("Groq", url, key, request)
    if key := variable("ANTHROPIC_API_KEY"):
        return _anthropic(facts, key, settings.model or ANTHROPIC_MODEL)
    raise ServiceError("No language model is set up.", "Set GROQ_API_KEY or ANTHROPIC_API_KEY, or `narration.url`.")


def _compatible(name: str, url: str, key: str | None, request: dict[str, Any]) -> str:
    from downwind.support.http import Service

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    root = url.rstrip("/").removesuffix("/chat/completions")
    with closing(Service(name, root, headers=headers, hints=_HINTS, timeout=_TIMEOUT, attempts=1)) as server:
        answer = server.json("POST", "/chat/completions", body=request)
    return _finished(text(answer, "choices.message.content") or "", text(answer, "choices.finish_reason"), "stop")


def _anthropic(facts: str, key: str, model: str) -> str:
    with needs_extra("llm", "Narration through Anthropic"):
        import anthropic

    with (
        _explained("Anthropic", anthropic.AnthropicError),
        anthropic.Anthropic(api_key=key, timeout=_TIMEOUT, max_retries=0) as client,
    ):
        answer = client.messages.with_raw_response.create(
            model=model,
            max_tokens=_MAX_TOKENS,
            system=INSTRUCTIONS,
            messages=[{"role": "user", "content": facts}],
            output_config={"format": {"type": "json_schema", "schema": REPLY_SCHEMA}},
        ).http_response.json()
    return _finished("".join(texts(answer, "content.text")), text(answer, "stop_reason"), "end_turn")


def _chat(facts: str, model: str) -> dict[str, Any]:
    return {
        "model": model,
        "messages": [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": facts}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "narration", "schema": REPLY_SCHEMA, "strict": True},
        },
    }


def _finished(reply: str, reason: str | None, normal: str) -> str:
    if reason not in (normal, None):
        message = f"The language model stopped early ({one_line(reason or '', 60)})."
        raise ServiceError(message, "Try another `narration.model`.")
    return reply


@contextmanager
def _explained(provider: str, family: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (family, ValueError, OSError) as error:  # also a reply that is not JSON, or a bad key or certificate file
        status = getattr(error, "status_code", 0)
        body = getattr(error, "body", None)
        said = one_line(redact(text(body, "error.message") or str(error)), 200).rstrip(".")
        message = f"{provider} answered {status}: {said}." if status else f"The call to {provider} failed: {said}."
        raise ServiceError(message, _HINTS.get(status, "")) from None
