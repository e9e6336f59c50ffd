"""PyTorch's training loop: a network is applied to a batch, the loss goes backward, and an optimizer takes a step."""

from dataclasses import replace

from downwind.python.effects import estimators, learning
from downwind.python.events import NOTHING, FittedModel
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Instance, Opaque, Seq, Text, Value, digest_of, opaque, within
from downwind.python.values.frames import Frame, derived, origins_in, predictions_in

packages.add("torch")

_NETWORKS = ("torch.nn.Sequential", "torch.nn.Linear")


class _Loop:
    network: Opaque | Instance | None = None  # the one that was last applied


@calls(".__call__")
def _forward(run: Execution, call: Call) -> Value | None:
    if not (within(Frame, *call.given) and (network := _network(run, call))):
        return None
    run.state(_Loop).network = network
    return learning.score(run, network, call) if network.model else derived(call.digest, *call.given)


@calls(".backward")
@calls(".backward", on=Frame)
def _backward(run: Execution, call: Call) -> Value | None:
    if call.library in ("tkinter", "turtle"):
        return None
    loss = Seq([call.receiver or Opaque(), *call.args])
    model = FittedModel(run.place(call.site), origins_in(loss), digest=digest_of(loss, *run.conditions))
    for prediction in predictions_in(loss):
        prediction.evaluated = True
    run.events.fits.append(model)
    if network := run.state(_Loop).network:
        network.model = model
    return Const(None)


@calls("torch.*.step .clip_grad_*")
def _step(run: Execution, call: Call) -> Value | None:
    for fit in run.events.fits[-1:]:
        fit.digest = digest_of(fit.digest, call.digest, run.control)
    return Const(None) if run.events.fits else None


@calls("torch.*.DataLoader")
def _loader(run: Execution, call: Call) -> Value | None:
    """A data set of the repository gives what its `__getitem__` takes from the frames that it holds."""
    call = estimators.without_run_options(call)
    data = call.arg(0, "dataset")
    others = [each for each in call.given if each is not data]
    if isinstance(data, Instance) and data.of.find("__getitem__"):
        sample = run.call(run.attribute(data, "__getitem__", call.site), [opaque("index")], {}, call.site)
        if isinstance(batch := derived(call.digest, sample, *others), Frame) and within(Frame, sample):
            return batch.filtered(NOTHING.union(*(frame.rows for frame in within(Frame, data))))
    return derived(call.digest, *call.given)


@calls("lightning.*.Trainer.fit pytorch_lightning.*.Trainer.fit")
def _fit_with_lightning(run: Execution, call: Call) -> Value | None:
    """The trainer asks a data module, or else the network itself, for its data."""
    source = call.arg(1, "datamodule", "train_dataloaders") or call.arg(0, "model")
    if isinstance(source, Instance) and source.of.find("train_dataloader"):
        for hook, args in (("prepare_data", []), ("setup", [Text("fit")])):
            if source.of.find(hook):
                run.call(run.attribute(source, hook, call.site), args, {}, call.site)
        batches = run.call(run.attribute(source, "train_dataloader", call.site), [], {}, call.site)
        if within(Frame, batches):
            network = call.arg(0, "model") or source  # which may hold weights that were worked out from data
            call = replace(call, args=[batches, network, opaque(call.digest)], kwargs={})
    return learning.fit(run, call)


@calls(".train")
def _train(run: Execution, call: Call) -> Value | None:
    """Many things have a `train`, and that of a neural network only sets its mode."""
    receiver = call.receiver
    if not isinstance(receiver, Opaque):
        return _network(run, call)
    is_trainer = receiver.made and receiver.name.endswith(("Trainer", "AutoML", "Estimator"))
    return (learning.fit(run, call) if is_trainer or within(Frame, *call.given) else None) or _network(run, call)


def _network(run: Execution, call: Call) -> Opaque | Instance | None:
    """The receiver, if it is one."""
    match receiver := call.receiver:
        case Instance() if receiver.of.find("forward"):
            return receiver
        case Opaque() if (receiver.model and receiver.made) or receiver.path.startswith(_NETWORKS):
            return receiver
    return None


calls.add(_network, ".to .cuda .cpu .eval .float .double .state_dict")
