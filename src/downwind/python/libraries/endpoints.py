"""Models behind a serving endpoint of Databricks, SageMaker or Vertex AI: putting one there, and calling one."""

from dataclasses import replace

from downwind.python.effects import learning, registries
from downwind.python.events import FittedModel, Release
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import HOLE, Call, Opaque, Text, Value, as_text, keywords_of, options, walk
from downwind.support.regexes import regex

_INVOCATIONS = regex(r"/serving-endpoints/([^/]+)/invocations")


@calls(".serving_endpoints.create* .serving_endpoints.update_config* .get_deploy_client.create_endpoint")
def _serve(run: Execution, call: Call) -> None:
    for each in walk(call.given):
        stated = keywords_of(each)
        if name := stated.get("entity_name") or stated.get("model_name"):
            registries.release(run, name, "endpoint", call.arg(0, "name"), call.site)


@calls("sagemaker.*.deploy .aiplatform.*.deploy")
def _deploy(run: Execution, call: Call) -> None:
    registries.release(run, None, "endpoint", call.arg(None, "endpoint_name"), call.site)


@calls(".invoke_endpoint .serving_endpoints.query .get_deploy_client.predict")
def _invoke(run: Execution, call: Call) -> Value:
    return learning.score(run, _behind(call.arg(0, "EndpointName", "name", "endpoint"), call), call)


@calls("sagemaker.*.Predictor .aiplatform.Endpoint")
def _client(run: Execution, call: Call) -> Value:
    return _behind(call.arg(0, "endpoint_name"), call)


@calls("requests.post requests.request httpx.post")
def _post(run: Execution, call: Call) -> Value | None:
    """A host that only a run knows is a connection, as the token is. What is sent decides the predictions."""
    call = call.by_keyword("method url data json" if call.name == "request" else "url data json")
    urls = [as_text(each) for each in options(call.kwargs.get("url", Opaque()))]
    if not (found := next(filter(None, (_INVOCATIONS.search(url.text) for url in urls)), None)):
        return None
    sent = {key: each for key, each in call.kwargs.items() if key not in ("auth", "headers", "timeout")}
    if all(url.text.endswith(found[0]) and HOLE in url.text for url in urls) and HOLE not in found[0]:
        sent["url"] = Text(found[0])
    call = replace(call, kwargs=sent)
    return learning.score(run, _behind(Text(found[1]), call), call)


def _behind(endpoint: Value | None, call: Call) -> Opaque:
    """Unless other code says what an endpoint serves, its name stands for the model's."""
    spelled = as_text(endpoint).text.rpartition("/")[2] if endpoint else ""
    name = None if " " in spelled else learning.registry_name(Text(spelled))  # a default may be a sentence
    releases = [Release("endpoint", name or "", call.site)]
    model = FittedModel(registry=name if name and not name.isdecimal() else None, releases=releases, is_pretrained=True)
    return call.result(model)
