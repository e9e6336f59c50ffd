"""A stand-in for the chat APIs of Groq, Anthropic and OpenAI-compatible servers, written from their clients' source."""

import json
from contextlib import contextmanager

from tests.support.http import Reply, serve


def reword(findings):
    slots = [{"id": f["id"], "explanation": f"In short, {f['title']}.", "advice": ["Mend it."]} for f in findings]
    return json.dumps({"findings": slots})


class Model:
    """It says `write(findings)`, unless there is a `failure` to answer. `stop` replaces the normal stop reason."""

    def __init__(self):
        self.requests, self.write, self.failure, self.stop = [], reword, None, None
        self.tokens_a_minute = 8000

    def environment(self, provider):
        name = provider.upper()
        return {f"{name}_API_KEY": f"{provider}-key-0123456789", f"{name}_BASE_URL": self.url}

    def answer(self, request):
        self.requests.append(request)
        if self.failure:
            return self.failure
        sent = request.json
        # Groq's free plan counts the longest reply too. JSON runs to about three characters a token.
        tokens = sum(len(message["content"]) for message in sent["messages"]) // 3 + sent.get(
            "max_completion_tokens", 0
        )
        if request.path.startswith("/openai") and tokens > self.tokens_a_minute:
            return Reply(
                {"error": {"message": f"Request too large on tokens per minute (TPM): Requested {tokens}"}}, 413
            )
        said = self.write(json.loads(sent["messages"][-1]["content"])["findings"])
        if request.path in ("/openai/v1/chat/completions", "/v1/chat/completions"):
            message = {"role": "assistant", "content": said}
            return Reply({"choices": [{"index": 0, "finish_reason": self.stop or "stop", "message": message}]})
        if request.path != "/v1/messages":
            return Reply({"error": {"message": "Unknown request URL"}}, 404)
        if {"temperature", "top_p", "top_k"} & sent.keys() or "max_tokens" not in sent:
            return Reply({"type": "error", "error": {"type": "invalid_request_error", "message": "bad field"}}, 400)
        content = [{"type": "thinking", "thinking": "Hm {", "signature": ""}, {"type": "text", "text": said}]
        return Reply({"type": "message", "content": content, "stop_reason": self.stop or "end_turn"})


@contextmanager
def language_model():
    stand_in = Model()
    with serve(stand_in.answer) as stand_in.url:
        yield stand_in
