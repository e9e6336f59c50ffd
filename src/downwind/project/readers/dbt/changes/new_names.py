"""Names that a change begins to use, and that resolve to nothing. With all of dbt at hand, they might."""

import re
from collections.abc import Iterator
from contextlib import suppress

from downwind.project.readers.dbt.configuration.context import COMMON
from downwind.project.readers.dbt.configuration.packages import declared_versions, project_names
from downwind.project.readers.dbt.jinja.mentions import literal_references, mentions, quoted, without_jinja_comments
from downwind.project.readers.dbt.project import DbtProject
from downwind.project.templates.sandbox import undeclared_names
from downwind.report import Gap
from downwind.repository.files import UnreadableError
from downwind.support.words import did_you_mean

# What dbt gives a model beside COMMON, and those of its own macros that people call without `dbt.` in front.
_DBT_NAMES = """
    adapter api builtins caller column compiled_code config database dbt debug diff_of_two_dicts execute function
    is_incremental kwargs load_result load_agate_table metric model pre_hooks post_hooks project_name ref render
    return schema source sql statement store_result store_raw_result submit_python_job target this thread_id
    try_or_compiler_error validation var varargs write doc run_query run_hooks should_full_refresh
    should_store_failures load_relation load_cached_relation make_temp_relation get_columns_in_relation
    get_columns_in_query get_merge_sql create_table_as create_view_as create_schema drop_relation drop_schema
    rename_relation truncate_relation list_schemas check_schema_exists set_sql_header before_begin after_commit
    in_transaction current_timestamp snapshot_get_time generate_schema_name generate_alias_name generate_database_name
    get_where_subquery get_quoted_csv any_value array_append array_concat array_construct bool_or cast
    cast_bool_to_text concat date date_spine date_trunc dateadd datediff escape_single_quotes except generate_series
    hash intersect last_day length listagg position replace right safe_cast split_part string_literal type_bigint
    type_boolean type_float type_int type_numeric type_string type_timestamp
"""
_FROM_DBT = frozenset(_DBT_NAMES.split())


def unresolved_names(base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    for subject, text, package in _edited_templates(base, head):
        yield from _unknown_macros(subject, text, package, base, head)
        for function, names in literal_references(without_jinja_comments(text)):
            name = names[0] if function == "ref" else ".".join(names)
            names_its_package = function == "ref" and len(names) > 1
            is_own = names_its_package or head.inventory.by_call.get(name) or head.inventory.source(name)
            symbol = quoted(names[-1])  # no mention, if it is only in a comment of the SQL
            # With every package at hand it is a broken build, which the analysis reports.
            if head.lacks_packages and not is_own and symbol in mentions(text) and not base.usage.users([symbol]):
                reason = f"It reads {name}, which is in no package that is installed here."
                hint = did_you_mean(name, head.inventory.by_call) or "Run `dbt deps`, so that its table can be found."
                yield Gap(subject, reason, hint)


def _edited_templates(base: DbtProject, head: DbtProject) -> Iterator[tuple[str, str, str]]:
    """The subject of a gap, the text and the package of each model that differs, and of each such macro in use."""
    for name, definitions in head.inventory.by_name.items():
        earlier = base.inventory.by_name.get(name, [])
        for new in (new for new in definitions if not new.is_python):
            if all(old.template != new.template for old in earlier) and head.resolver.find(name) is new:
                yield name, new.template, new.package.name
    edited = set(head.macros) - set(base.macros)
    for macro in sorted(edited, key=lambda macro: macro.name):
        if head.usage.users(macro.called_as):
            yield f"macro {macro.name}", macro.source, macro.package


def _unknown_macros(subject: str, text: str, package: str, base: DbtProject, head: DbtProject) -> Iterator[Gap]:
    called = set(re.findall(r"(?<![\w.])(\w+)(?:\.\w+)?\s*\(", text)) & mentions(text)
    called -= _FROM_DBT | COMMON.keys()
    called -= set(re.findall(r"\bset\s+(\w+)", text))  # Jinja cannot tell that one set in a branch is declared
    unknown = {name for name in called if not head.macros.named(name, package) and not head.macros.is_package(name)}
    # A name that the base uses is known to work, and one that it defined is a broken build.
    unknown = {name for name in unknown if not base.usage.users([name]) and not base.macros.named(name, package)}
    if not unknown:
        return
    for package_name in declared_versions(head.resolver.root.files):
        unknown -= {*project_names(package_name), f"dbt_{package_name}"}
    with suppress(UnreadableError):  # a template that does not parse has a gap of its own
        for name in sorted(unknown & undeclared_names(text)):
            near = did_you_mean(name, (macro.name for macro in head.macros))
            hint = near or "Define it, or run `dbt deps` if a package does."
            yield Gap(subject, f"It calls {name}, which no macro or package here defines.", hint)
