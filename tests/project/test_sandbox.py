import pytest

from downwind.project.templates import limits
from tests.project.helpers import model, project, sql_of


def doubling(step, start="'x'"):
    return f"{{% set n = namespace(v={start}) %}}{{% for _ in range(60) %}}{step}{{% endfor %}}{{{{ n.v }}}}"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 5_000)
    monkeypatch.setattr(limits, "MAX_SIZE", 50_000)


@pytest.mark.parametrize(
    "code",
    [
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% set v %}{% for a in range(999) %}" + "x" * 99_000 + "{% endfor %}{% endset %}",
        "{{ 'x' * 10 ** 10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x' | center(10 ** 10) }}",
        "{{ 'x'.ljust(10 ** 10) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:>9999999999}'.format(1) }}",
        "{{ ('x' * 40000).replace('x', 'y' * 40000) }}",
        "{{ range(40000) | join('y' * 40000) }}",
        "{{ modules.itertools.product(range(999), repeat=9) | length }}",
        doubling("{% set n.v = n.v ~ n.v %}"),
        doubling("{% set n.v = n.v + n.v %}"),
        doubling("{% set n.v = [n.v, n.v] %}"),
        doubling("{% do n.v.extend(n.v) %}", "[1]"),
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    ],
    ids=range(17),
)
def test_runaway_templates_are_refused(code):
    assert model(code).problem.startswith(
        ("The template builds", "The template takes", "The template computes", "The template nests")
    )


def test_a_runaway_regular_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.2)
    assert "runs for more than" in model("{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}").problem


@pytest.mark.parametrize(
    "code",
    [
        "{% include 'profiles.yml' %}",
        "{% import 'profiles.yml' as p %}",
        "{{ ''.__class__.__mro__ }}",
        "{{ ref.__self__.resolver }}",
        "{{ var.__globals__ }}",
        "{{ ref('orders')._spell }}",
        "{{ '{0.__globals__}'.format(env_var) }}",
    ],
)
def test_no_file_and_nothing_of_python_is_in_reach(code):
    assert "cannot be rendered" in model(code).problem


def test_the_environment_is_never_read(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_KEY", "hunter2-hunter2")
    assert sql_of("select {{ env_var('WAREHOUSE_KEY', 5) }}") == "select 5"
    assert "hunter2" not in sql_of("select '{{ env_var('WAREHOUSE_KEY') }}'")


def test_a_profile_s_credentials_are_not_in_the_target():
    profile = "shop: {target: prod, outputs: {prod: {type: postgres, password: hunter2, host: hunter2}}}"
    assert "hunter2" not in sql_of("{{ target }} {{ target.password }} {{ target.host }}", {"profiles.yml": profile})


def test_the_clock_and_addresses_in_memory_never_show():
    code = "{{ run_started_at }} {{ modules.datetime.datetime.now() }} {{ adapter }} {{ ref }} {{ [1] | map('abs') }}"
    assert sql_of(code) == sql_of(code)


def test_a_template_that_does_not_parse_is_one_table_s_problem():
    shop = project({"models/bad.sql": "select 1\n{% if %}", "models/good.sql": "select 1"})
    assert "line 2" in shop.table("bad").problem
    assert shop.table("good").problem is None
