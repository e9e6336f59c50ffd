"""SageMaker's estimators. One with an `entry_point` runs that script, and is the model that the script fits."""

import posixpath
from dataclasses import replace

from downwind.python.effects import commands, learning, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Map, Opaque, Text, Value, digest_of, known, within
from downwind.python.values.frames import derived

# Where a job runs, and how it is billed and watched.
_HOSTING = words("""
    base_job_name disable_profiler instance_type job_name keep_alive_period_in_seconds logs max_wait metric_definitions
    role sagemaker_session security_group_ids subnets tags use_spot_instances volume_size wait
""")
_MEDIA_TYPES = ("application/", "text/")


def _without_hosting(call: Call) -> Call:
    return replace(call, kwargs={key: value for key, value in call.kwargs.items() if key not in _HOSTING})


@calls("sagemaker.*.Estimator sagemaker.*.HuggingFace sagemaker.*.PyTorch sagemaker.*.SKLearn")
@calls("sagemaker.*.TensorFlow sagemaker.*.XGBoost")
def _estimator(run: Execution, call: Call) -> Value:
    return _without_hosting(call).constructed()


@calls("sagemaker.*.fit")
def _fit(run: Execution, call: Call) -> Value | None:
    call = _without_hosting(call)
    return _fitted_by_script(run, call, call.receiver) or learning.fit(run, call)


@calls("sagemaker.*.TrainingStep")
def _step(run: Execution, call: Call) -> None:
    estimator = call.arg(None, "estimator")
    if run.translates or not estimator or _fitted_by_script(run, call, estimator):
        return
    # An algorithm of SageMaker's own learns from the files of its channels.
    inputs = call.arg(None, "inputs") or Opaque()
    paths = [text for text in within(Text, inputs) if "/" in text.text and not text.text.startswith(_MEDIA_TYPES)]
    data = [storage.read_file(run, replace(call, args=[path], kwargs={})) for path in paths]
    learning.fit_function(run, replace(call, receiver=estimator, args=[derived(inputs, *data)], kwargs={}))


def _fitted_by_script(run: Execution, call: Call, estimator: Value | None) -> Value | None:
    if run.translates or not isinstance(estimator, Opaque):
        return None
    made = replace(call, args=estimator.args, kwargs=estimator.kwargs)
    script = posixpath.join(known(made.arg(None, "source_dir")) or "", known(made.arg(0, "entry_point")) or "")
    given = made.arg(None, "hyperparameters")
    options = given.items if isinstance(given, Map) else {}
    arguments = [word for name, value in options.items() for word in (Text(f"--{name}"), value)]
    earlier = len(run.events.fits)
    # The script can get at its channels and its hyperparameters through the environment too.
    with run.under(digest_of(call.digest, estimator), doubt=False):
        commands.run_command(run, [Text("python"), Text(script), *arguments], call.site)
    if len(run.events.fits) == earlier:
        return None
    estimator.model = run.events.fits[-1]
    return estimator
