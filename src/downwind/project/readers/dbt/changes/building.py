"""Code that shapes tables from outside their SQL. It is never run here, so any edit to it is a gap."""

import re
from collections.abc import Iterator

from downwind.project.readers.dbt.configuration.hooks import MAY_WRITE, statement_texts
from downwind.project.readers.dbt.configuration.keys import MATERIALIZATIONS
from downwind.project.readers.dbt.jinja.macros import Macro, blocks
from downwind.project.readers.dbt.project import DbtProject
from downwind.project.readers.dbt.tables.parsing import NAMING_MACROS
from downwind.report import Gap
from downwind.support.regexes import regex

_CREATES_FUNCTION = regex(r"\bcreate\s+(?:\w+\s+){0,3}(?:function|macro)\b", re.IGNORECASE)
_RUNS_SQL = regex(r"\b(?:run_query|statement)\s*\(")
_BRANCH_ON_TARGET = regex(r"\bif\b[^%}]*\b(?:target\.(?!type)|env_var)")
# dbt calls these itself, so no model need mention them.
_CALLED_BY_DBT = regex(
    r"(?:\w+__)?(?:create_(?:table|view)_as|create_csv_table|load_csv_rows|is_incremental|snapshot_(?:\w+_strategy|merge_sql"
    r"|get_time|hash_arguments|staging_table)|get_(?:incremental|merge|delete_insert|insert_overwrite|create|replace)\w*_sql)"
)


def building_changes(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    before, after = _building_code(base), _building_code(head)
    for subject in sorted(before.keys() & after.keys()):
        if before[subject] != after[subject]:
            yield Gap(subject, "It changed, and what that does to the models was not compared.", "Review it by hand.")


def _building_code(project: DbtProject) -> dict[str, list[str]]:
    """An entry that only one revision has is new or gone, and matters only through the models that it changes."""
    root = project.resolver.root
    if root.is_absent:
        return {}
    code: dict[str, list[str]] = {f"materialization {name}": [] for name in MATERIALIZATIONS}
    texts = (root.files.legible(path) for _, path in root.paths("macro", "sql"))
    for block in (block for text in texts if "materialization" in text for block in blocks(text, "materialization")):
        materialization = Macro(root.name, block.name, block.source)
        code.setdefault(f"materialization {block.name}", []).append(materialization.normalized)

    own = [macro for macro in project.macros if macro.package == root.name]
    code["a macro that dbt itself calls"] = sorted(m.normalized for m in own if _CALLED_BY_DBT.fullmatch(m.name))
    for macro in own:
        if _RUNS_SQL.search(macro.source) and MAY_WRITE.search(macro.source) and project.usage.users(macro.called_as):
            code[f"macro {macro.name}"] = [macro.normalized]
        # Tables are named for one target only, and it may not be production.
        is_naming = macro.name in NAMING_MACROS.values() and not project.resolver.parsed.target.is_settled
        if is_naming and _BRANCH_ON_TARGET.search(macro.source):
            code[f"macro {macro.name}"] = [macro.normalized]

    for key in ("on-run-start", "on-run-end"):
        hooks = [Macro(root.name, "", text) for text in statement_texts(root.settings, key)]
        reached = [macro for hook in hooks for macro in (hook, *project.macros.reached_from(hook.source))]
        reached = [macro for macro in reached if macro.package == root.name]  # a package's hooks fill its own tables
        code[f"a statement of {key} that writes"] = sorted(m.normalized for m in reached if MAY_WRITE.search(m.source))
        if functions := [macro.normalized for macro in reached if _CREATES_FUNCTION.search(macro.source)]:
            code[f"a function that {key} creates"] = functions
    return code
