"""Random queries. One seed fixes what a query means, and another how it is written."""

import random
from typing import NamedTuple

TABLES = {
    "orders": ["id", "customer_id", "amount", "fee"],
    "customers": ["id", "score"],
    "refunds": ["id", "order_id", "amount"],
}


class Query(NamedTuple):
    """`sql` is the name of a table, or a SELECT."""

    sql: str
    columns: list[str]


class Writer:
    """Each choice of meaning is numbered, and the one numbered `edit` is made differently: that is a real edit."""

    def __init__(self, meaning, style, edit=None):
        self.meaning, self.style, self.edit = meaning, random.Random(style), edit
        self.choices = 0
        self.names = 0
        self.ctes = []

    def choose(self, path, options):
        position = random.Random(f"{self.meaning} {path}").randrange(len(options))
        self.choices += 1
        if self.choices == self.edit:
            position += random.Random(self.edit).randrange(1, max(2, len(options)))
        return options[position % len(options)]

    def either(self, *spellings):
        return self.style.choice(spellings)

    def shuffled(self, items):
        return self.style.sample(list(items), len(items))

    def model(self, path, tables, depth):
        self.ctes = []
        query = self.select(path, tables, depth)
        return Query((f"with {', '.join(self.ctes)} " if self.ctes else "") + query.sql, query.columns)

    def source(self, path, tables, depth):
        """A FROM item, and its qualified columns."""
        self.names += 1
        alias = f"{self.either('a', 'b')}{self.names}"
        if depth and self.choose(f"{path} nested", [True, True, False]):
            sql, columns = self.select(path, tables, depth - 1)
        else:
            name = self.choose(f"{path} table", list(tables))
            sql, columns = self.either(name, f"select * from {name}"), tables[name]
        if " " in sql and self.either(True, False):
            self.ctes.append(f"cte_{alias} as ({sql})")
            sql = f"cte_{alias}"
        return f"{f'({sql})' if ' ' in sql else sql} as {alias}", [f"{alias}.{column}" for column in columns]

    def value(self, path, columns, depth=1):
        kinds = ["column"] * 4 + ["constant", "+", "-", "coalesce", "case", "nullif"]
        kind = self.choose(f"{path} kind", kinds) if depth else "column"
        if kind == "column":
            return self.choose(f"{path} column", columns)
        if kind == "constant":
            n = self.choose(f"{path} constant", [0, 1, 2])
            return self.either(f"({n} + 1)", f"(2 * 2 + {n} - 3)", f"(case when 1 = 2 then 7 else 1 + {n} end)")
        a, b = (self.value(f"{path}{n}", columns, depth - 1) for n in "ab")
        if kind == "case":
            test = self.condition(f"{path}c", columns, 0)
            return self.either(f"case when {test} then {a} else {b} end", f"if({test}, {a}, {b})")
        return self.either(
            *{
                "+": [f"({a} + {b})", f"({b} + {a})"],
                "-": [f"({a} - {b})"],
                "coalesce": [f"coalesce({a}, 0)", f"case when {a} is null then 0 else {a} end"],
                "nullif": [f"nullif({a}, 2)", f"case when 2 = {a} then null else {a} end"],
            }[kind]
        )

    def condition(self, path, columns, depth=1):
        kinds = ["<", "<=", "in", "null", "not null", *(["and", "or", "not", "among", "absent"] if depth else [])]
        kind = self.choose(f"{path} test", kinds)
        if kind in ("and", "or", "not"):
            a, b = (self.condition(f"{path}{n}", columns, 0) for n in "ab")
            return f"(not {a})" if kind == "not" else self.either(f"({a} {kind} {b})", f"({b} {kind} {a})")
        a, n = self.value(f"{path}v", columns, depth), self.choose(f"{path} bound", [3, 5, 6])
        among = f"select order_id from refunds where amount < {n}"
        return self.either(
            *{
                "<": [f"({a} < {n})", f"({n} > {a})", f"(not {a} >= {n})"],
                "<=": [f"({a} <= {n})", f"({n} >= {a})"],
                "in": [f"({a} in (1, {n}))", f"({a} = {n} or {a} = 1)"],
                "null": [f"({a} is null)"],
                "not null": [f"({a} is not null)", f"(not ({a} is null))"],
                "among": [f"({a} in ({among}))", f"exists ({among} and order_id = {a})"],
                "absent": [f"({a} not in ({among}))"],
            }[kind]
        )

    def select(self, path, tables, depth):
        shape = self.choose(
            f"{path} shape", ["plain", "plain", "group", "distinct", "window", "first", "limit", "union"]
        )
        clauses, columns = self.from_where(path, tables, depth)
        x, y, z = (self.value(f"{path} {name}", columns) for name in "xyz")
        if shape == "group":
            total = self.choose(f"{path} total", ["sum", "max", "count"])
            y, z = f"{total}({y})", self.either("count(*)", "count(1)")
            clauses += f" group by {x}"
        elif shape == "window":
            frame = self.choose(f"{path} frame", ["", f"order by {y}", f"order by {y} desc"])
            z = f"sum({z}) over (partition by {x} {frame})"
        elif shape == "first":
            clauses += f" qualify row_number() over (partition by {x} order by {y}, {z}) = 1"
        elif shape == "limit":
            clauses += f" order by {x}, {y}, {z} limit {self.choose(f'{path} limit', [1, 5])}"
        items = [f"{x} as x", f"{y} as y", f"{z} as z"]
        if shape == "union":
            others, columns = self.from_where(f"{path}u", tables, 0)
            more = [f"{self.value(f'{path}u{name}', columns)} as {name}" for name in "xyz"]
            union = self.choose(f"{path} union", ["union all", "union all", "union", "except", "intersect"])
            return Query(f"select {', '.join(items)} {clauses} {union} select {', '.join(more)} {others}", list("xyz"))
        start = "select distinct" if shape == "distinct" else "select"
        return Query(f"{start} {', '.join(self.shuffled(items))} {clauses}", list("xyz"))

    def from_where(self, path, tables, depth):
        clauses, columns = self.source(f"{path}l", tables, depth)
        if kind := self.choose(f"{path} join", [None, None, "inner", "left", "left", "left", "right", "full"]):
            other, others = self.source(f"{path}r", tables, depth)
            keys = [self.choose(f"{path} left key", columns), self.choose(f"{path} right key", others[:1] * 3 + others)]
            spelled = self.either(kind, "" if kind == "inner" else f"{kind} outer")
            clauses, columns = (
                f"{clauses} {spelled} join {other} on {' = '.join(self.shuffled(keys))}",
                columns + others,
            )
        if self.choose(f"{path} filtered", [True, False]):
            clauses += f" where {self.condition(f'{path}w', columns)}"
        return f"from {clauses}", columns


def project(meaning, style, edit=None):
    """Two models, the second of which may read the first; and how many choices went into them."""
    writer = Writer(meaning, style, edit)
    first = writer.model("first", TABLES, 1)
    second = writer.model("second", {"first_model": first.columns, "customers": TABLES["customers"]}, meaning % 2)
    return {"first_model": first.sql, "second_model": second.sql}, writer.choices
