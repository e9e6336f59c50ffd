"""ibis, whose `_` stands for the table that an expression is given to."""

from downwind.python.execution import Execution
from downwind.python.registry import attributes, packages
from downwind.python.values.basic import Text, Value
from downwind.python.values.frames import Expr
from downwind.repository.sites import Site

packages.add("ibis")


@attributes("ibis._.*")
def _column(run: Execution, name: str, site: Site) -> Value:
    return Expr([Text(name, site)], name, name)
