"""Models that are fitted from settings alone: AutoML on Vertex, SageMaker or Azure, triage and Ludwig."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from downwind.mlcode.literals import literals
from downwind.mlcode.naming import name_from_path
from downwind.mlcode.queries import is_comparable, reads_of
from downwind.mlcode.records import CodeModel, Read, Role
from downwind.repository.files import Files
from downwind.repository.sites import Site
from downwind.sql.text import NAME, is_query, plain, sources, table_name, text_digest
from downwind.support.outline import JobSetting, outline, snake_case
from downwind.support.regexes import regex

Keys = tuple[str, ...]

_LABEL = regex(r"(?:target|label)_(?:col(?:umn)?(?:_name)?|variable|attribute_name)")
_TRAINING_DATA = regex(r"train(?:ing)?_(?:data\w*|table\w*)")
_IN_A_SERVICE = regex(r"(?:vertex|sage_?maker|azure_?ml|auto_?ml)_(?:model|job)_name")
_MODEL_NAME = regex(rf"model_display_name|registered_model_name|{_IN_A_SERVICE.pattern}")
_SERVICE_TASK = regex(r"prediction_type|optimization_objective|primary_metric")
_LEARNER = regex(r"model(?:_type|_name|_class)?|algorithm|estimator|problem_type|hyper_?param\w*")
# A framework is known by keys that it has side by side: Ludwig, and triage in its three forms.
_FRAMEWORKS = (
    {"input_features", "output_features"},
    {"temporal_config", "grid_config"},
    {"temporal_config", "model_grid_preset"},
    {"label_config", "feature_aggregations"},
)
_PART_OF_A_MODEL = regex(
    r"\d+|(?:\w+_)?(?:param(?:eter)?s|config|settings|args|arguments|inputs?|spec|values)|train(?:ing)?|data(?:set)?|model"
)
_SOURCE = regex(r"(?:^|_)(?:tables?|view|source|from_obj|query|sql|training_data|input_uri|dataset(?=_uri))(?:_|$)")
_NO_SOURCE = regex(r"schema|type|format|column|csv|gcs|dir|test|valid|eval|explan|prefix|suffix")
_DESTINATION = regex(r"dest|output|sink|target_table")
_TABLE_HOLE = regex(r"\b(?:from|join)\s+`?(?:[\w{}-]+\.)*\{(\w+)\}(?![\w.])")
_SCORING = regex(r"predict|infer|scor(?:e|ing)|serv(?:e|ing)")


def read_managed(files: Files, paths: Sequence[str]) -> Iterator[tuple[CodeModel, bool]]:
    """Each model, and whether it is certain that no code fits it: a script's own settings can look much the same."""
    for path in paths:
        settings = outline(files.legible(path))
        for block, certain in _blocks(settings).items():
            model = _model(path, block, [setting for setting in settings if setting.keys[: len(block)] == block])
            if model.reads or (certain and model.unnamed):
                yield model, certain


def with_templates(
    files: Files, coded: Sequence[CodeModel], managed: Sequence[CodeModel]
) -> tuple[list[CodeModel], list[CodeModel]]:
    """Code that trains on `{training_table}`, or looks that key up, is part of the models whose settings give it."""
    own, described = [], list(managed)
    keys = [_table_keys(files, model) for model in managed]
    for model in coded:
        wanted = _keys_wanted(files, model, set().union(*keys)) if managed and not model.reads else set()
        users = [index for index, given in enumerate(keys) if wanted and wanted <= given]
        for index in users:
            described[index] = described[index].combined(replace(model, unnamed=()))
        own += [] if users else [model]
    return own, described


def _table_keys(files: Files, model: CodeModel) -> set[str]:
    lines = {read.site.line for read in model.reads}
    return {setting.key for setting in outline(files.legible(model.site.path)) if setting.line in lines}


def _keys_wanted(files: Files, model: CodeModel, known: set[str]) -> set[str]:
    """The variables that stand for tables in the last query up to its read, or else the known keys that it spells."""
    at = model.unnamed[0] if model.unnamed else model.site
    texts = [each.text for each in literals(at.path, files.legible(at.path)) if each.line <= at.line]
    holes = _TABLE_HOLE.findall(next(filter(is_query, reversed(texts)), "").lower()) if model.unnamed else []
    return set(holes) or {key for key in known.intersection(texts) if "_" in key}


def _blocks(settings: Sequence[JobSetting]) -> dict[Keys, bool]:
    """The parts of a file that each describe one model."""
    below: dict[Keys, set[str]] = {}
    valued: dict[Keys, set[str]] = {}
    for setting in settings:
        valued.setdefault(_block(setting.keys[:-1]), set()).add(setting.key)
        for depth, key in enumerate(setting.keys):
            below.setdefault(setting.keys[:depth], set()).add(key)
    blocks = {_block(keys): True for keys, inner in below.items() if any(known <= inner for known in _FRAMEWORKS)}
    for block, keys in valued.items():
        label, data, name, task, learner = (
            any(map(kind.fullmatch, keys)) for kind in (_LABEL, _TRAINING_DATA, _MODEL_NAME, _SERVICE_TASK, _LEARNER)
        )
        certain = (
            (label and task) or (data and any(map(_IN_A_SERVICE.fullmatch, keys))) or "target_attribute_name" in keys
        )
        if certain or ((label or data) and (learner or name)):
            blocks.setdefault(block, certain)
    return {block: sure for block, sure in blocks.items() if not any(block[:n] in blocks for n in range(len(block)))}


def _block(keys: Keys) -> Keys:
    """Up to the key that names the model, or to its place in a list of models."""
    while keys and _PART_OF_A_MODEL.fullmatch(snake_case(keys[-1])):
        if keys[-1].isdigit() and keys[-2:-1] in (("models",), ("jobs",), ("experiments",)):
            break
        keys = keys[:-1]
    return keys


def _model(path: str, block: Keys, settings: Sequence[JobSetting]) -> CodeModel:
    def first(key: re.Pattern[str]) -> JobSetting | None:
        return next((found for found in settings if key.fullmatch(found.key) and _is_name(found.value)), None)

    reads: list[Read] = []
    unnamed: list[Site] = []
    outputs: dict[str, Site] = {}
    feeding: dict[Role, list[str]] = {"training": [], "serving": []}
    for setting in settings:
        site, inner = Site(path, setting.line), snake_case(" ".join(setting.keys[len(block) :]))
        role: Role = "serving" if _SCORING.search(inner) and not _SERVICE_TASK.fullmatch(setting.key) else "training"
        if _NO_SOURCE.search(setting.key) or not _SOURCE.search(setting.key):
            if role == "training" and not re.search("descr|comment|schedule", inner):
                feeding[role].append(f"{setting.key} {setting.value}")
        elif not _DESTINATION.search(inner):
            found, left_open = _reads(setting.value, role, site)
            reads += found
            unnamed += left_open
            sql = plain(setting.value)
            is_more_than_a_name = len(sql.split()) > 1
            if (found or left_open) and is_more_than_a_name and not is_comparable(sql):
                feeding[role].append(sql)
        elif role == "serving":
            outputs |= {read.table: site for read in _reads(setting.value, role, site)[0] if read.table}
    label, registered = first(_LABEL), first(_MODEL_NAME)
    listed = first(re.compile("name|model_name")) if block and block[-1].isdigit() else None
    keyed = block[-1] if block and not block[-1].isdigit() else name_from_path(path)
    return CodeModel(
        named.value if (named := registered or listed) else keyed,
        Site(path, (label or registered or settings[0]).line),
        registered=bool(registered),
        files=(path,),
        reads=tuple(reads),
        label=label.value.lower() if label else None,
        outputs=outputs,
        unnamed=tuple(unnamed),
        digest=text_digest(*sorted(feeding["training"])),
        scoring_digest=text_digest(*sorted(feeding["serving"])) if feeding["serving"] else "",
    )


def _is_name(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][\w.-]*", value)) and value.lower() not in ("null", "none", "true", "false")


def _reads(value: str, role: Role, site: Site) -> tuple[list[Read], list[Site]]:
    """The value is a query, a table, or whatever else can follow FROM."""
    sql = plain(value).strip().removeprefix("bq://")
    if is_query(sql) and re.match(r"select\b|with\b", sql, re.IGNORECASE):
        return reads_of(sql, role, site)
    is_file = re.search(r"\.(?:csv|tsv|parquet|jsonl?|sql|gz)$", sql)
    if is_file or not (is_query(sql) or re.search(r"\sjoin\s", sql, re.IGNORECASE) or re.fullmatch(NAME, sql)):
        return [], []
    names = [table_name(source[1]) for source in sources(f"from {sql}")]
    tables = [name for name in dict.fromkeys(names) if name and _is_name(name)]
    return [Read(role, site, table=table) for table in tables], [site] if None in names else []
