"""Follows Python statements on values that are known in part. Nothing is run or imported.

A branch whose test is not known is followed both ways, and a loop over something unknown is followed once.
"""

import ast
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from downwind.python import calls, registry
from downwind.python.effects import columns, layouts, thresholds
from downwind.python.events import Read
from downwind.python.execution import MAX_EFFORT, Execution, Shared
from downwind.python.methods import path_attribute
from downwind.python.source.codebase import ROOT
from downwind.python.syntax import fingerprint, is_printing, last_name, spells_a_fit, without_case_changes
from downwind.python.values import exact
from downwind.python.values.basic import (
    Call,
    Class,
    Const,
    Either,
    Func,
    Instance,
    Lazy,
    Map,
    Namespace,
    Opaque,
    Seq,
    Text,
    Value,
    concatenated,
    digest_of,
    hashed,
    is_none,
    opaque,
    settable,
    truth,
    unsure,
    walk,
)
from downwind.python.values.control import added, controlled, snapshot
from downwind.python.values.frames import ColumnNames, Expr, Frame, derived
from downwind.python.values.merging import merged, spread
from downwind.python.values.operators import binary, certain_names, compare, elements, item, key_of, names_in
from downwind.repository.sites import Site

MAX_DEPTH = 14
MAX_TURNS = 300  # of one loop
HURRIED_TURNS = 3  # once a quarter of the effort is spent
_WEIGHED_EVERY = MAX_EFFORT // 50


class _Jump(NamedTuple):
    """The variables at a `break` or a `continue`, and the digest of the tests that led there."""

    is_break: bool
    names: dict[str, Value]
    test: str


class Interpreter(Execution):
    def __init__(self, shared: Shared, script: str, choice: int = 0) -> None:
        super().__init__(shared, script, choice)
        self.modules: dict[str, Namespace] = {}
        self.called: set[object] = set()
        self.nested: dict[object, Func] = {}  # functions within functions, that fit
        self._jumps: list[list[_Jump]] = []  # for each loop that is under way
        self._left: list[str] = []  # the tests under which the function or the loop may have been left by now
        self._exits: list[str] = []  # the kind and the tests of each jump of this function that may or may not be taken

    # Modules

    def module(self, path: str, name: str = "module") -> Namespace:
        if path not in self.modules:
            scope = self.modules[path] = Namespace(path, {"__name__": Text(name), "__file__": Text(f"{ROOT}/{path}")})
            # An import is followed at its first use, but it ran before any of the tests around that use.
            outer = self.conditions, self.guards, self.doubts
            self.conditions, self.guards, self.doubts = [], [], 0
            try:
                self.include(path, scope)
            finally:
                self.conditions, self.guards, self.doubts = outer
        return self.modules[path]

    def include(self, path: str, scope: Namespace) -> None:
        self.included.add(path)
        statements = self.repository.parsed(path).statements
        if len(self.stack) < 2 * MAX_DEPTH:
            inner = scope if path == scope.path else Namespace(path, dict(scope.names))
            self._enter(inner, statements)
            scope.names.update(inner.names)

    def _imported(self, name: str, importer: str, level: int = 0) -> Value:
        path = None if calls.is_library(name) and not level else self.repository.module(name, importer, level)
        if not (path or calls.is_library(name)):
            self.foreign.add(name.partition(".")[0])
        return self.module(path) if path else Opaque(name, name)

    def _member(self, module: str, name: str, importer: str, level: int) -> Value:
        found = self._imported(module, importer, level)
        own = found.find(name) if isinstance(found, Namespace) else None
        if own is not None and not (isinstance(own, Opaque) and own.path == name):
            return own
        return self._imported(f"{module}.{name}".lstrip("."), importer, level)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Namespace) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.names[alias.asname or name] = Lazy(partial(self._imported, name, scope.path))
            elif alias.name != "*":
                load = partial(self._member, node.module or "", alias.name, scope.path, node.level)
                scope.names[alias.asname or alias.name] = Lazy(load)
            elif isinstance(found := self._imported(node.module or "", scope.path, node.level), Namespace):
                scope.names.update({key: each for key, each in found.names.items() if not key.startswith("_")})

    # Statements. Each returns whether the next one can be reached.

    def _enter(self, scope: Namespace, statements: Sequence[ast.stmt]) -> None:
        self.stack.append(scope)
        left, exits, jumps, self._jumps = len(self._left), len(self._exits), self._jumps, []
        try:
            self._block(statements, scope)
        finally:
            self.stack.pop()
            self._jumps = jumps
            del self._left[left:], self._exits[exits:]

    def _block(self, statements: Sequence[ast.stmt], scope: Namespace) -> bool:
        return all(self._statement(node, scope) for node in statements)

    def _statement(self, node: ast.stmt, scope: Namespace) -> bool:
        match node:
            case ast.Expr(value=ast.Call() as call) if is_printing(node):
                for inner in (each for each in call.args if isinstance(each, ast.Call)):
                    self.value(inner, scope)  # as in print(model.fit().summary())
            case ast.Expr(value=ast.Call() as call):
                self._call(call, scope, discarded=True)
            case ast.Expr():
                self.value(node.value, scope)
            case ast.Assign():
                value = self.value(node.value, scope)
                for target in node.targets:
                    self._assign(target, value, scope)
            case ast.AnnAssign(value=ast.expr() as given):
                self._assign(node.target, self.value(given, scope), scope)
            case ast.AugAssign():
                result = binary(node.op, self.value(node.target, scope), self.value(node.value, scope))
                self._assign(node.target, result, scope)
            case ast.Delete():
                for target in (each for each in node.targets if isinstance(each, ast.Subscript)):
                    pop = partial(self._method, name="pop", args=[self.value(target.slice, scope)], kwargs={})
                    pop(self.value(target.value, scope), site=Site(scope.path, node.lineno))
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.Global() | ast.Nonlocal():
                scope.shared.update(node.names)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                decorators = [self.value(each, scope) for each in node.decorator_list]
                function = Func(node, scope, [each for each in decorators if isinstance(each, Opaque)])
                scope.names[node.name] = function
                for decorator in function.decorators:
                    for handler in registry.decorators.matching(decorator.path):
                        handler(self, function, decorator)
                if scope.function and spells_a_fit(node):
                    self.nested[node] = function
                function.decorated = self._decorated(function, decorators) or function.decorated
            case ast.ClassDef():
                scope.names[node.name] = self._class(node, scope)
            case ast.Return():
                scope.returned.append(self.value(node.value, scope) if node.value else Const(None))
                return False
            case ast.Raise():
                return False
            case ast.Break() | ast.Continue():
                tests_so_far = hashed(*self.guards, *self._left)
                self._exits += [hashed(type(node).__name__, tests_so_far)] if self.guards or self._left else []
                for jumps in self._jumps[-1:]:
                    jumps.append(_Jump(isinstance(node, ast.Break), dict(scope.names), tests_so_far))
                return False
            case ast.If():
                test = self.value(node.test, scope)
                holds = self._holds(test)
                if holds is None or _hides_a_fit(node, holds):
                    return self._branches([partial(self._block, b) for b in (node.body, node.orelse)], test, scope)
                return self._block(node.body if holds else node.orelse, scope)
            case ast.Match():
                cases = [partial(self._block, case.body) for case in node.cases]
                tests = (fingerprint(part).text for case in node.cases for part in (case.pattern, case.guard) if part)
                self._branches(cases, opaque(self.value(node.subject, scope), *tests), scope)
            case ast.For() | ast.AsyncFor():
                return self._for(node, scope)
            case ast.While():
                return self._while(node, scope)
            case ast.With() | ast.AsyncWith():
                for each in node.items:
                    value = self.value(each.context_expr, scope)
                    if each.optional_vars:
                        self._assign(each.optional_vars, value, scope)
                return self._block(node.body, scope)
            case ast.Try() | ast.TryStar():
                tried = partial(self._block, [*node.body, *node.orelse])
                handlers = [partial(self._block, handler.body) for handler in node.handlers]
                reached = self._branches([tried, *handlers], Const("try"), scope, first_is_sure=True)
                return self._block(node.finalbody, scope) and reached
        return True

    def _decorated(self, function: Func, decorators: Sequence[Value]) -> Value | None:
        """What takes the place of a function. One that is not followed that far is still called, as it may fit."""
        own = [each for each in decorators if not isinstance(each, Opaque)]
        result = self._wrapped(function, own)
        return (
            result
            if isinstance(result, Func) or (isinstance(result, Instance) and result.of.find("__call__"))
            else None
        )

    def _wrapped(self, function: Func, decorators: Sequence[Value]) -> Value | None:
        result: Value = replace(function)
        plain = result
        for decorator in reversed(decorators):
            result = self.call(decorator, [result], {}, function.site)
        return None if result is plain else result

    def _holds(self, test: Value) -> bool | None:
        if isinstance(test, Frame):
            self.tested.append(test)
        return truth(test)

    def _branches(
        self,
        branches: Sequence[Callable[[Namespace], bool]],
        test: Value,
        scope: Namespace,
        first_is_sure: bool = False,
    ) -> bool:
        def exits() -> int:
            return len(scope.returned) + sum(map(len, self._jumps))

        before, digest, ends, earlier = scope.names, digest_of(test), [], exits()
        for index, branch in enumerate(branches):
            scope.names = dict(before)
            self.effort += len(before) // 20
            sure = first_is_sure and not index
            returns = len(scope.returned)
            with self.under(hashed(digest, str(index)), doubt=not sure):
                if branch(scope):
                    ends.append(scope.names)
            if len(scope.returned) > returns:
                scope.digest = hashed(scope.digest, digest)
        before |= self._joined(ends, digest)
        scope.names = before if ends else scope.names
        if ends and exits() > earlier and not first_is_sure:
            self._left.append(digest)
        return bool(ends)

    def _joined(self, ends: Sequence[dict[str, Value]], test: str) -> dict[str, Value]:
        """The variables where several ways through the code meet."""
        joined = {}
        for name in dict.fromkeys(name for end in ends for name in end):
            values = [end[name] for end in ends if name in end]
            loaded = [each for each in values if not isinstance(each, Lazy)]
            same = all(each is values[0] for each in values)
            joined[name] = values[0] if same or not loaded else self._merged(loaded, test)
        return joined

    def _merged(self, values: Sequence[Value], test: str) -> Value:
        """A merge forgets the test where it leaves out None, and where it makes one list or dict of several."""
        result = merged(values, test)
        if len(values) < 2 or not (any(map(is_none, values)) or isinstance(result, Seq | Map)):
            return result
        shared = set.intersection(*({part.digest for part in walk([each])} for each in values)) - {""}
        return controlled(result, test, {part: part.digest for part in walk([result]) if part.digest in shared})

    # Loops

    def _for(self, node: ast.For | ast.AsyncFor, scope: Namespace) -> bool:
        given = self.value(node.iter, scope)
        over = self._bounded(elements(given))

        def turns() -> Generator[bool, None, None]:
            for each in over.items:
                self._assign(node.target, each, scope)
                with self.under(digest_of(each) if over.open else "", doubt=isinstance(each, Text) and not each.sure):
                    yield True

        with self._roughly(node, digest_of(given) if over.open else given.control, scope), closing(turns()) as each:
            self._turns(node, each, scope)
        return True

    def _while(self, node: ast.While, scope: Namespace) -> bool:
        # Only the first turn's test is worked out, and a later one may differ by any of its operands.
        operands = [
            self.value(each, scope) for each in ast.walk(node.test) if isinstance(each, ast.Name | ast.Constant)
        ]
        test = digest_of(self.value(node.test, scope), *(each for each in operands if isinstance(each, Const | Text)))
        with self._roughly(node, test, scope), self.under(test, doubt=False):
            self._turns(node, iter([True]), scope)
        return True

    @contextmanager
    def _roughly(self, node: ast.stmt, turns: str, scope: Namespace) -> Iterator[None]:
        """What a loop changes or fits also depends on its `turns`, if those are not followed, and on its jumps."""
        used = {name: scope.find(name) for name in fingerprint(node).names}
        before, exits, fits = snapshot(used.values()), len(self._exits), len(self.events.fits)
        yield
        if tests := [*filter(None, [turns]), *self._exits[exits:]]:
            control = hashed(*tests)
            for name, old in used.items():
                if name in scope.names:
                    scope.names[name] = controlled(scope.names[name], control, before)
                elif old:
                    controlled(old, control, before)
            for fit in self.events.fits[fits:]:
                fit.digest = hashed(fit.digest, control)

    def _turns(
        self,
        node: ast.For | ast.AsyncFor | ast.While,
        turns: Iterator[bool],
        scope: Namespace,
        is_over: Callable[[], bool] = lambda: True,
    ) -> bool:
        breaks: list[_Jump] = []
        left, returns, reached = len(self._left), len(scope.returned), True
        for _ in turns:
            self._jumps.append([])
            try:
                reached = self._block(node.body, scope)
            finally:
                jumps = self._jumps.pop()
            breaks += [jump for jump in jumps if jump.is_break]
            reached = self._rejoin([jump for jump in jumps if not jump.is_break], reached, scope)
            if not breaks and len(scope.returned) == returns:
                del self._left[left:]
            if not reached:
                break
        reached = self._rejoin(breaks, reached and (not is_over() or self._block(node.orelse, scope)), scope)
        if len(scope.returned) == returns:
            del self._left[left:]
        return reached

    def _rejoin(self, jumps: Sequence[_Jump], reached: bool, scope: Namespace) -> bool:
        """Go on from where these jumped, and from here if this is `reached`."""
        ends = [*(jump.names for jump in jumps), *([scope.names] if reached else [])]
        if jumps:
            scope.names = self._joined(ends, hashed(*(jump.test for jump in jumps)))
        return bool(ends)

    def _bounded(self, items: Seq) -> Seq:
        """A loop with too many turns is followed once, for all its items together."""
        most = MAX_TURNS if self.effort < MAX_EFFORT // 4 else HURRIED_TURNS
        return items if len(items.items) <= most else Seq([derived(items)], open=True)

    def _assign(self, target: ast.expr, value: Value, scope: Namespace) -> None:
        site = Site(scope.path, target.lineno)
        match target:
            case ast.Name(id=name):
                (scope.module if name in scope.shared else scope).names[name] = value
            case ast.Starred():
                self._assign(target.value, value, scope)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                parts = elements(value)
                exact = not parts.open and len(parts.items) == len(targets)
                for index, each in enumerate(targets):
                    self._assign(each, parts.items[index] if exact else _any_of(parts, index), scope)
            case ast.Attribute(attr=name):
                owner = self.value(target.value, scope)
                if isinstance(owner, Frame):
                    columns.set_attribute(self, owner, name, value)
                else:
                    self._store(owner, name, value)
            case ast.Subscript():
                owner, key = self.value(target.value, scope), self._key(target.slice, scope)
                if isinstance(owner, Frame):
                    columns.set_item(self, owner, key, value, site)
                elif isinstance(owner, Seq):
                    value = added(owner, value, digest_of(key, self.control))
                    owner.items, owner.open = [*owner.items, value], True
                else:
                    self._store(owner, key_of(key), value)
                    if isinstance(owner, Map) and not isinstance(key, Text | Const):
                        owner.open = True

    def _store(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Opaque):
            owner.digest = digest_of(owner, name, value)
        if isinstance(owner, Map | Opaque | Instance | Class):
            slots = owner.items if isinstance(owner, Map) else owner.attrs
            doubted = self.doubts and name in slots
            value = added(owner, value, self.control) if isinstance(owner, Map) else value
            slots[name] = self._merged([slots[name], value], hashed(*self.conditions)) if doubted else value

    def _class(self, node: ast.ClassDef, scope: Namespace) -> Class:
        body = Namespace(scope.path, parent=scope)
        self._block(node.body, body)
        made = Class(node, scope, [self.value(base, scope) for base in node.bases], body.names)
        is_enum = any(base.endswith("Enum") for base in made.foreign_bases())
        for name, value in made.attrs.items():
            if isinstance(value, Func):
                value.owner, value.scope = made, scope
            elif is_enum:
                made.attrs[name] = Instance(made, {"name": Text(name), "value": value})
        return made

    # Expressions

    def value(self, node: ast.expr, scope: Namespace) -> Value:
        self.spend(1)
        match node:
            case ast.Constant(value=str(text)):
                return Text(text, Site(scope.path, node.lineno))
            case ast.Constant():
                return opaque(fingerprint(node).text) if _is_huge(node.value) else Const(node.value)
            case ast.Name(id=name):
                found = scope.find(name) or scope.module.names.setdefault(name, Opaque(name, name))
                self.effort += _weight(found, self.effort // _WEIGHED_EVERY)
                return found
            case ast.Attribute():
                site = Site(scope.path, node.end_lineno or node.lineno)
                return self.attribute(self.value(node.value, scope), node.attr, site)
            case ast.Call():
                return self._call(node, scope)
            case ast.Subscript():
                owner, key = self.value(node.value, scope), self._key(node.slice, scope)
                if isinstance(owner, Frame):
                    return columns.get_item(self, owner, key, Site(scope.path, node.lineno))
                if isinstance(owner, ColumnNames):
                    layouts.note_places(owner.frame, key)
                return spread(owner, lambda each: item(each, key))
            case ast.Slice():
                ends = [self.value(end, scope) if end else Const(None) for end in (node.lower, node.upper, node.step)]
                return Opaque("slice", digest_of(*ends), args=ends)
            case ast.JoinedStr():
                return concatenated([self.value(part, scope) for part in node.values])
            case ast.FormattedValue(conversion=conversion, format_spec=spec):
                letter = chr(conversion) if conversion > 0 else ""
                return exact.formatted(self.value(node.value, scope), letter, self.value(spec, scope) if spec else None)
            case ast.Await() | ast.Starred():
                return self.value(node.value, scope)
            case ast.List() | ast.Tuple() | ast.Set():
                return self._listed(node.elts, scope)
            case ast.Dict():
                keys = [self.value(key, scope) if key else None for key in node.keys]
                return _mapped(list(zip(keys, [self.value(each, scope) for each in node.values], strict=True)))
            case ast.BinOp():
                return binary(node.op, self.value(node.left, scope), self.value(node.right, scope))
            case ast.Compare():
                sides = [self.value(side, scope) for side in (node.left, *node.comparators)]
                tests = [compare(op, *pair) for op, pair in zip(node.ops, pairwise(sides), strict=True)]
                return thresholds.compared(tests[0] if len(tests) == 1 else derived(*tests), sides)
            case ast.UnaryOp():
                return unary(node.op, self.value(node.operand, scope))
            case ast.BoolOp():
                return self._logical(node, scope)
            case ast.IfExp():
                test = self.value(node.test, scope)
                if (holds := self._holds(test)) is not None:
                    return self.value(node.body if holds else node.orelse, scope)
                return self._merged([self.value(node.body, scope), self.value(node.orelse, scope)], digest_of(test))
            case ast.NamedExpr():
                scope.names[node.target.id] = self.value(node.value, scope)
                return scope.names[node.target.id]
            case ast.Lambda():
                return Func(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, scope)
            case ast.Yield(value=ast.expr() as given) | ast.YieldFrom(value=given):
                scope.returned.append(self.value(given, scope))
                return Const(None)
        children = [self.value(child, scope) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return derived(fingerprint(node).text, *children)

    def _key(self, node: ast.expr, scope: Namespace) -> Value:
        """To a frame, `[a, b]` are two columns, but `a, b` are rows and columns."""
        key = self.value(node, scope)
        return Opaque("tuple", digest_of(key), args=elements(key).items) if isinstance(node, ast.Tuple) else key

    def _listed(self, nodes: Sequence[ast.expr], scope: Namespace) -> Seq:
        values = [(node, self.value(node, scope)) for node in nodes]
        parts = [elements(value) if isinstance(node, ast.Starred) else Seq([value]) for node, value in values]
        return Seq([each for part in parts for each in part.items], any(part.open for part in parts))

    def _logical(self, node: ast.BoolOp, scope: Namespace) -> Value:
        decisive, undecided = isinstance(node.op, ast.Or), []
        for operand in node.values:
            value = self.value(operand, scope)
            holds = self._holds(value)
            if holds in (None, decisive) or operand is node.values[-1]:
                undecided.append(value)
            if holds == decisive:
                break
        if decisive and len(undecided) > 1 and isinstance(undecided[0], Opaque) and isinstance(value, Text | Seq):
            return settable(value, "")  # as in `args.table or "users"`
        return self._merged(undecided, type(node.op).__name__)

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, outer: Namespace
    ) -> Value:
        scope = Namespace(outer.path, parent=outer)
        first = self.value(node.generators[0].iter, outer)
        if isinstance(first, ColumnNames | Frame) and (kept := self._kept_names(node, first, scope)):
            return kept
        element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
        result = Seq([])

        def fill(over: Value, loops: Sequence[ast.comprehension], outer_doubts: list[Value]) -> None:
            items = self._bounded(elements(over))
            result.open |= items.open
            for each in items.items:
                self._assign(loops[0].target, each, scope)
                tests = [self.value(test, scope) for test in loops[0].ifs]
                holds = {self._holds(test) for test in tests}
                if False in holds:
                    continue
                doubts = [*outer_doubts, *(tests if None in holds else ())]
                if loops[1:]:
                    fill(self.value(loops[1].iter, scope), loops[1:], doubts)
                    continue
                value = self.value(element, scope)
                if isinstance(each, Frame) and not isinstance(node, ast.DictComp):
                    value = value if isinstance(value, Frame) and not tests else derived(value, each, *tests)
                if control := [*doubts, *([over] if items.open else ())]:
                    value = controlled(value, digest_of(*control))
                result.items.append(unsure(value) if doubts else value)

        fill(first, node.generators, [])
        if not isinstance(node, ast.DictComp):
            return result
        pairs = [pair.items for pair in result.items if isinstance(pair, Seq)]
        return Map(_mapped([(key, value) for key, value in pairs]).items, result.open)

    def _kept_names(self, node: ast.expr, over: ColumnNames | Frame, scope: Namespace) -> ColumnNames | None:
        """For `[c for c in df.columns if c not in ...]`. A test that is not understood leaves nothing out."""
        match node:
            case ast.ListComp(generators=[ast.comprehension(target=ast.Name(id=name)) as loop]):
                is_name = getattr(without_case_changes(node.elt), "id", None) == name
                if not is_name or (isinstance(over, Frame) and (over.series or over.may_depend_on)):
                    return None
            case _:
                return None
        names = over if isinstance(over, ColumnNames) else ColumnNames.of(over)
        scope.names[name] = Opaque()
        for test in loop.ifs:
            both = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
            for part in test.values if both and isinstance(test, ast.BoolOp) else [test]:
                match part:
                    case ast.Compare(left=ast.Name(id=left), ops=[ast.NotIn() | ast.NotEq()]) if left == name:
                        gone = self.value(part.comparators[0], scope)
                        names = names.without(certain_names(gone))
                        if not (listed := names_in(gone)) or not all(each.sure for each in listed):
                            names = replace(names, digest=digest_of(names, gone))
                    case _:
                        names = replace(names, digest=digest_of(names, self.value(part, scope)))
        return names

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        if (own := self._own(value, name, site)) is not None:
            return own
        match value:
            case Either():
                return spread(value, lambda each: self.attribute(each, name, site))
            case Frame():
                return columns.get_attribute(value, name, site)
            case Text():
                return path_attribute(value, name)
            case ColumnNames() | Expr():
                return value
            case Opaque() if handlers := registry.attributes.matching(f"{value.path}.{name}"):
                return handlers[0](self, name, site)
            case Opaque():
                path = f"{value.path}.{name}"[-200:]
                return Opaque(path, hashed(value.digest, name), args=[value] if value.made else [], model=value.model)
        return Opaque(f".{name}", hashed(value.digest, name))

    def _own(self, value: Value, name: str, site: Site) -> Value | None:
        """An attribute that code in the repository defines."""
        match value:
            case Namespace():
                return value.find(name) or self._local_module(name, value.path, value.path.endswith("__init__.py"))
            case Map():
                return value.items.get(name)
            case Instance() | Opaque() if name in value.attrs:
                return value.attrs[name]
            case Instance():
                return self._bound(value.of.find(name), value, site)
            case Class():
                return self._bound(value.find(name), value, site)
            case Opaque(path="super", args=[Class() as owner, instance]):
                inherited = next((each.attrs[name] for each in owner.lineage()[1:] if name in each.attrs), None)
                return self._bound(inherited, instance, site)
            case Opaque(made=False) if value.path and not calls.is_library(value.path):
                return self._local_module(f"{value.path}.{name}", site.path, None)  # a package with no __init__.py
        return None

    def _local_module(self, name: str, importer: str, relative: bool | None) -> Value | None:
        path = None if relative is False else self.repository.module(name, importer, int(bool(relative)))
        return self.module(path) if path else None

    def _bound(self, member: Value | None, to: Value, site: Site) -> Value | None:
        if not isinstance(member, Func) or member.decorator("staticmethod"):
            return member
        if member.decorator("classmethod"):
            return replace(member, bound=to.of if isinstance(to, Instance) else to)
        if isinstance(to, Class):
            return member
        method = replace(member, bound=to)
        return self.call(method, [], {}, site) if member.decorator("property", "cached_property") else method

    # Calls

    def _call(self, node: ast.Call, scope: Namespace, discarded: bool = False) -> Value:
        function = node.func
        target = self.value(function.value if isinstance(function, ast.Attribute) else function, scope)
        args = self._listed(node.args, scope).items
        keywords = [(Text(each.arg) if each.arg else None, self.value(each.value, scope)) for each in node.keywords]
        kwargs = _mapped(keywords).items
        site = Site(scope.path, function.end_lineno or node.lineno)
        if isinstance(function, ast.Attribute):
            result = self._method(target, function.attr, args, kwargs, site, last_name(function.value), discarded)
            if isinstance(target, Frame) and target.series and "inplace" in kwargs:  # its frame changes with it
                self._assign(function.value, target, scope)
            return result
        if last_name(function) == "super" and scope.function and scope.function.owner and scope.function.bound:
            return Opaque("super", args=[scope.function.owner, scope.function.bound])
        if isinstance(target, Opaque) and not target.made:
            return self._outside(Call(target.path, target, args, kwargs, site, scope, "", discarded))
        return self.call(target, args, kwargs, site)

    def _outside(self, call: Call) -> Value:
        return calls.call(self, call)

    def _method(
        self,
        receiver: Value,
        name: str,
        args: list[Value],
        kwargs: dict[str, Value],
        site: Site,
        spelled: str = "",
        discarded: bool = False,
    ) -> Value:
        if isinstance(receiver, Either):
            return spread(receiver, lambda each: self._method(each, name, args, kwargs, site, spelled, discarded))
        path = f"{receiver.path if isinstance(receiver, Opaque) else ''}.{name}"[-200:]
        call = Call(path, receiver, args, kwargs, site, self._scope, spelled, discarded)
        own = self._own(receiver, name, site)
        if own is None or (isinstance(receiver, Map) and not isinstance(own, Func | Class)):
            return self._outside(call)
        seen = len(self.events.fits), len(self.events.predictions)
        result = self.call(own, args, kwargs, site)
        return (
            calls.after_own_method(self, call, result)
            if seen == (len(self.events.fits), len(self.events.predictions))
            else result
        )

    @property
    def _scope(self) -> Namespace:
        return self.stack[-1] if self.stack else self.modules[self.script]

    def call(self, callee: Value, args: Sequence[Value], kwargs: dict[str, Value], site: Site) -> Value:
        match callee:
            case Either():
                return spread(callee, lambda each: self.call(each, args, kwargs, site))
            case Func():
                return self._function(callee, args, kwargs)
            case Class():
                return self._instance(callee, args, kwargs, site)
            case Instance() if method := self._own(callee, "__call__", site):
                return self.call(method, args, kwargs, site)
            case Opaque(path="functools.partial", args=[function, *given]):
                return self.call(function, [*given, *args], callee.kwargs | kwargs, site)
        path = callee.path if isinstance(callee, Opaque) else ""
        is_function = isinstance(callee, Opaque) and not callee.made
        call = Call(path if is_function else f"{path}.__call__", callee, list(args), kwargs, site, self._scope)
        return self._outside(call)

    def _function(self, function: Func, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        node = function.node
        if function.decorated:
            self.called.add(node)
            return self.call(
                function.decorated, [function.bound, *args] if function.bound else args, kwargs, function.site
            )
        if self._is_running(function):
            return derived(function, function.bound, *args, *kwargs.values())
        if len(self.stack) >= MAX_DEPTH:  # like an unknown package, it may bring in any table
            source = Read(Site(function.scope.path, node.lineno), is_file=True, is_foreign=True)
            return derived(function, function.bound, *args, *kwargs.values(), Opaque(foreign=source))
        self.called.add(node)
        self.shared.called.add(node)
        scope = Namespace(function.scope.path, parent=function.scope, function=function)
        scope.given = [*filter(None, [function.bound]), *args, *kwargs.values()]
        self._bind(function, [function.bound, *args] if function.bound else args, kwargs, scope)
        self._enter(scope, [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        if function.decorator("abstractmethod") and not scope.returned:
            return derived(function, *args, *kwargs.values())
        return self._result(function, scope)

    def _is_running(self, function: Func) -> bool:
        """One decorator's wrapper is another function around each that it wraps."""
        running = (each.function for each in self.stack if each.function)
        return any(each.node is function.node and each.scope is function.scope for each in running)

    def _result(self, function: Func, scope: Namespace) -> Value:
        return self._merged(scope.returned, scope.digest)

    def _bind(self, function: Func, args: Sequence[Value], kwargs: dict[str, Value], scope: Namespace) -> None:
        signature = function.node.args
        positional = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
        injected = {name: make() for name, make in function.injected.items()}
        given = injected | kwargs | dict(zip((p.arg for p in positional), args, strict=False))
        is_entry = (self.guessing and not self.stack) or (not (args or kwargs) and len(self.stack) <= 1)
        for parameter, default in zip([*positional, *signature.kwonlyargs], defaults, strict=True):
            name = parameter.arg
            if name in given:
                scope.names[name] = given.pop(name)
            elif default:
                value = self.value(default, function.scope)
                scope.names[name] = settable(value, name) if is_entry else value
            else:
                scope.names[name] = self._unknown(parameter, function.scope)
        if signature.vararg:
            scope.names[signature.vararg.arg] = Seq(list(args[len(positional) :]))
        if signature.kwarg:
            scope.names[signature.kwarg.arg] = Map(given, open=is_entry)

    def _unknown(self, parameter: ast.arg, scope: Namespace) -> Value:
        """An argument that nothing was seen to give, of which only the annotation tells."""
        kind = self.value(parameter.annotation, scope) if parameter.annotation else None
        if isinstance(kind, Class):
            return self._instance(kind, [], {}, Site(scope.path, kind.node.lineno))
        return Opaque(kind.path if isinstance(kind, Opaque) and "." in kind.path else parameter.arg, "argument")

    def _instance(self, kind: Class, args: Sequence[Value], kwargs: dict[str, Value], site: Site) -> Instance:
        instance = Instance(kind, digest=digest_of(*args, Map(kwargs)) if kind.foreign_bases() else "")
        if not kind.find("__init__"):  # a dataclass, or one of its many kin
            lines = [line for each in reversed(kind.lineage()) for line in each.node.body]
            fields = [last_name(line.target) for line in lines if isinstance(line, ast.AnnAssign)]
            instance.attrs = dict(zip(fields, args, strict=False)) | kwargs
            args, kwargs = [], {}
            if any(base.endswith("BaseSettings") for base in kind.foreign_bases()):  # which reads the environment
                left = [name for name in fields if name not in instance.attrs]
                instance.attrs |= {name: self.setting(Text(name), kind.find(name)) for name in left}
        if start := self._own(instance, "__init__", site) or self._own(instance, "__post_init__", site):
            self.call(start, args, kwargs, site)
        return instance


def _hides_a_fit(node: ast.If, holds: bool) -> bool:
    """A switch such as `RETRAIN = False` is there to be turned on."""
    skipped = node.orelse if holds else node.body
    return any(map(spells_a_fit, skipped)) and "__name__" not in fingerprint(node.test).names


def _mapped(pairs: Sequence[tuple[Value | None, Value]]) -> Map:
    """A pair with no key is unpacked, as with `**`."""
    result = Map({})
    for key, value in pairs:
        if key is None and isinstance(value, Map):
            result.items |= value.items
            result.open |= value.open
        else:
            result.items[key_of(key) if key else f"**{len(result.items)}"] = value
            result.open |= not isinstance(key, Text | Const)
    return result


def _weight(value: Value, period: int) -> int:
    """The effort that a use of a variable stands for, as each step looks through all that it holds.

    Each divisor is roughly how many such parts can be looked through in the time that one expression takes.
    """
    if isinstance(value, Frame):
        return (len(value.columns) + len(value.may_depend_on) + len(value.rows)) // 50
    if isinstance(value, Seq | Map):
        return _size(value, period) // 8
    return len(value.digest) // 200 + (_size(value, period) // 100 if value.parts() else 0)


@lru_cache(maxsize=2**8)
def _size(value: Value, period: int) -> int:
    """Counting takes as long as the use that it weighs, and a value may grow, so a count holds for one `period`."""
    return len(walk([value]))


def _any_of(parts: Seq, index: int) -> Value:
    """One of the values that something is unpacked into, when it is not known which."""
    only = parts.items[0] if len(parts.items) == 1 else None
    if isinstance(only, Opaque) and only.model:
        return only
    result = derived(str(index), parts)
    return replace(result, series=False) if isinstance(result, Frame) else result


def unary(op: ast.unaryop, value: Value) -> Value:
    if isinstance(op, ast.Not) and (holds := truth(value)) is not None:
        return Const(not holds, control=value.control)
    if isinstance(op, ast.USub) and isinstance(value, Const) and isinstance(value.value, int | float):
        return replace(value, value=-value.value)
    return derived(type(op).__name__, value)


def _is_huge(value: object) -> bool:
    return isinstance(value, int) and value.bit_length() > 1000  # Python refuses to print some
