"""The interpreter for jobs, whose writes it turns into SQL.

Two jobs are taken to be the same if their SQL is, so nothing may be passed over. What is known is evaluated exactly.
What is not goes into the digest of an opaque value or, where no one value stands for it, is noted as `approximated`.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

from downwind.python import registry
from downwind.python.execution import Shared
from downwind.python.interpreter import MAX_TURNS, Interpreter
from downwind.python.plans.order import Order, Task
from downwind.python.syntax import fingerprint, is_printing, last_name
from downwind.python.translations import containers, dispatch, idioms, operators, scheduling, series
from downwind.python.values import exact
from downwind.python.values.basic import (
    Call,
    Class,
    Const,
    Either,
    Func,
    Instance,
    Map,
    Namespace,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    hashed,
    is_none,
    known,
    opaque,
    walk,
)
from downwind.python.values.frames import ColumnNames, Frame, derived
from downwind.python.values.meaning import Meaning
from downwind.python.values.merging import merged, spread
from downwind.python.values.planned import Column
from downwind.repository.sites import Site

_MOST_TURNS = 2_000  # of one loop, each of which may add a column
_NODES_FOR_ONE_EFFORT = 10  # of a digest of code, in the time that one expression takes


class Translator(Interpreter):
    translates = True

    def __init__(self, shared: Shared, script: str, choice: int = 0) -> None:
        super().__init__(shared, script, choice)
        self._doubts_at_birth: dict[Value, tuple[str, ...]] = {}  # of each list, dict and instance
        self._yielded: dict[Namespace, Seq] = {}
        # A list or a dict holds all that it may hold. The tests that decide what it does hold count once it is used.
        self._doubted: dict[Value, str] = {}
        self._used: list[str] = []
        self._commits_at_yield: int | None = None  # how many there had been
        self._inner: dict[object, Func] = {}  # functions within functions, by their syntax
        self._instances: dict[Class, Instance] = {}  # the last that the script made of each class

    @property
    def control(self) -> str:
        return ""  # such tests are among its assumptions

    def assumptions(self) -> set[str]:
        return super().assumptions() | {*self._left, *self._used}

    def meaning(self, *values: Value) -> tuple[str, list[Frame]]:
        meaning = Meaning(self._import)
        digest = hashed(*map(meaning.of, values))
        self._used += [doubt for each, doubt in self._doubted.items() if meaning.covers(each)]
        self.spend(meaning.effort // _NODES_FOR_ONE_EFFORT)
        return digest, meaning.frames

    # Statements

    def _enter(self, scope: Namespace, statements: Sequence[ast.stmt]) -> None:
        super()._enter(scope, statements)
        while self.deferred and not self.stack:
            self.deferred.pop(0)()
        while self._inner and not self.stack:
            node, function = self._inner.popitem()
            if node not in self.called and scheduling.may_write_unseen(function):
                self.events.unfollowed.append(function.site)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Namespace) -> None:
        super()._import(node, scope)
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            module = self._imported(node.module or "", scope.path, node.level)
            for name in registry.exports.get(node.module or "", ()):
                scope.names[name] = self.attribute(module, name, Site(scope.path, node.lineno))

    def _statement(self, node: ast.stmt, scope: Namespace) -> bool:
        match node:
            case ast.Expr(value=ast.Call() as call) | ast.Raise(exc=ast.expr() as call) if idioms.is_exit(node):
                return self._exit(call, scope)
            case ast.With():
                return self._with(node, scope)
            case ast.Expr(value=ast.Call() as call) if is_printing(node):
                noted, used = set(self.approximations), len(self._used)
                for inner in _outermost_calls([*call.args, *(each.value for each in call.keywords)]):
                    self.value(inner, scope)
                self.approximations = noted
                del self._used[used:]
            case ast.Assign(targets=[ast.Name() as target]):
                used = len(self._used)
                value = self.value(node.value, scope)
                if value in self._doubted:
                    del self._used[used:]
                self._assign(target, value, scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.If():
                used = len(self._used)
                test = self.value(node.test, scope)
                test = opaque(test, *self._used[used:]) if self._used[used:] else test
                del self._used[used:]
                if (holds := self._holds(test)) is not None:
                    return self._block(node.body if holds else node.orelse, scope)
                idioms.note_emptiness(self, node, digest_of(test), scope)
                return self._if(node, test, scope)
            case ast.Match():
                return self._match(node, scope)
            case _:
                return super()._statement(node, scope)
        return True

    def _with(self, node: ast.With, scope: Namespace) -> bool:
        """A generator is followed to its end at once, but what it commits after its `yield` comes after the body."""
        order, managers, commits = self.state(Order), list[Value](), list[frozenset[str]]()
        for each in node.items:
            self._commits_at_yield = None
            managers.append(self.value(each.context_expr, scope))
            if self._commits_at_yield is not None:
                commits += order.commits[self._commits_at_yield :]
            if each.optional_vars:
                self._assign(each.optional_vars, managers[-1], scope)
        reached = self._block(node.body, scope)
        for manager in managers:
            scheduling.leave(self, manager)
        for guards in commits:
            order.commit(guards)
        return reached

    def _if(self, node: ast.If, test: Value, scope: Namespace) -> bool:
        """If each branch commits or raises, what was written before them is committed."""
        order, settled = self.state(Order), []
        written = len(order.turns)

        def branch(body: list[ast.stmt], scope: Namespace) -> bool:
            earlier = len(order.commits)
            reached = self._block(body, scope)
            raises = bool(body) and isinstance(body[-1], ast.Raise)
            settled.append(raises or frozenset(self.guards) in order.commits[earlier:])
            return reached

        reached = self._branches([partial(branch, body) for body in (node.body, node.orelse)], test, scope)
        if reached and all(settled):
            order.commit(self.guards, until=written)
        return reached

    def _exit(self, call: ast.expr, scope: Namespace) -> bool:
        """A job that fails says so, as it does by raising. One that ends well may have left its tables as they were."""
        given = [self.value(each, scope) for each in getattr(call, "args", ())]
        if not idioms.is_failure(call, next(iter(given), None)):
            self.approximations.update(self.guards, self._left)
        return False

    def _holds(self, test: Value) -> bool | None:
        return None if test in self._doubted else super()._holds(test)

    def _augment(self, node: ast.AugAssign, scope: Namespace) -> None:
        old = self.value(node.target, scope)
        result = operators.binary(self, node.op, old, self.value(node.value, scope))
        if isinstance(old, Seq | Map) and isinstance(result, Seq | Map) and not isinstance(old, exact.Tuple):
            with self._changing(old, type(node.op).__name__):
                vars(old).update(vars(result))
        else:
            self._assign(node.target, result, scope)

    def _decorated(self, function: Func, decorators: Sequence[Value]) -> Value | None:
        if function.scope.function:
            self._inner[function.node] = function
        if function.scope.function or self._jumps:
            self._fix_defaults(function)
        wrapping = [each for each in decorators if not isinstance(each, Opaque) or dispatch.wraps(each)]
        return self._wrapped(function, wrapping)

    def _fix_defaults(self, function: Func) -> Func:
        """They are worked out once, while the variables of a loop still have their values."""
        signature = function.node.args
        parameters = reversed([*signature.posonlyargs, *signature.args])
        for parameter, default in zip(parameters, reversed(signature.defaults), strict=False):
            value = self.value(default, function.scope)
            function.injected.setdefault(parameter.arg, partial(lambda same: same, value))
        return function

    def _match(self, node: ast.Match, scope: Namespace) -> bool:
        subject = self.value(node.subject, scope)
        for case in node.cases:
            tests = [
                self._fits(pattern, subject, scope) for pattern in getattr(case.pattern, "patterns", [case.pattern])
            ]
            if case.guard or None in tests or not isinstance(case.pattern, ast.MatchOr | ast.MatchValue | ast.MatchAs):
                patterns = [
                    self._code(part, scope) for each in node.cases for part in (each.pattern, each.guard) if part
                ]
                branches = [partial(self._block, body) for body in (*(each.body for each in node.cases), [])]
                return self._branches(branches, opaque(subject, *patterns), scope)
            if any(tests):
                return self._block(case.body, scope)
        return True

    def _fits(self, pattern: ast.pattern, subject: Value, scope: Namespace) -> bool | None:
        if isinstance(pattern, ast.MatchValue):
            return self._holds(operators.compare(ast.Eq(), subject, self.value(pattern.value, scope)))
        return True if isinstance(pattern, ast.MatchAs) and not (pattern.name or pattern.pattern) else None

    def _code(self, node: ast.AST, scope: Namespace) -> str:
        meaning = Meaning(self._import)
        digest = meaning.of_code(node, scope)
        self.spend(meaning.effort // _NODES_FOR_ONE_EFFORT)
        return digest

    def _merged(self, values: Sequence[Value], test: str) -> Value:
        """Only a frame, a column and an opaque value keep the test for as long as they are used."""
        if len(set(values)) > 1:
            kinds = {Frame if isinstance(each, Frame) else type(each) for each in values}
            if any(map(is_none, values)) or not (kinds == {Frame} or kinds <= {Column, Opaque, Either}):
                self.approximated(test, *map(_outline, values))
        return merged(values, test)

    # Loops

    def _for(self, node: ast.For | ast.AsyncFor, scope: Namespace) -> bool:
        given = self.value(node.iter, scope)
        over = containers.elements(given)
        if over.items and idioms.is_retry(node):
            self._assign(node.target, opaque("attempt"), scope)
            return self._turns(node, iter([True]), scope)
        if over.open or len(over.items) > _MOST_TURNS:
            sample = over.items[0] if len(over.items) == 1 else derived("each", given)
            return self._repeat(node, digest_of(given), partial(self._assign, node.target, sample, scope), scope)

        def turns() -> Iterator[bool]:
            for each in over.items:  # which the body may add to
                self._assign(node.target, each, scope)
                yield True

        return self._turns(node, turns(), scope) or given in self._doubted

    def _while(self, node: ast.While, scope: Namespace) -> bool:
        if idioms.is_retry(node) and self._holds(self.value(node.test, scope)):
            return self._turns(node, iter([True]), scope)
        is_undecided = False

        def turns() -> Iterator[bool]:
            nonlocal is_undecided
            left = len(self._left)
            for _ in range(MAX_TURNS):
                holds = self._holds(self.value(node.test, scope))
                if holds is False:
                    return
                if holds is None or len(self._left) > left:
                    break
                yield True
            is_undecided = True

        reached = self._turns(node, turns(), scope, lambda: not is_undecided)
        if is_undecided:
            return self._repeat(node, digest_of(self.value(node.test, scope)), lambda: None, scope)
        return reached

    def _repeat(
        self, node: ast.For | ast.AsyncFor | ast.While, over: str, start: Callable[[], None], scope: Namespace
    ) -> bool:
        """Follow one turn for any number. So what a turn leaves to the next is opaque, but for a frame's steps."""
        stored = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        carried = {name: scope.names[name] for name in sorted(stored) if name in scope.names}
        for name, value in carried.items():
            if is_none(value) or isinstance(value, Seq | Map):
                self.approximated(over, self._code(node, scope))
            elif isinstance(value, Const | Text | Opaque):
                scope.names[name] = opaque(value, over, self._code(node, scope))
        before = dict(scope.names)
        start()
        with self.under(over):
            self._turns(node, iter([True]), scope)
        for name in carried:
            if isinstance(before[name], Frame | Column) and scope.names[name] is not before[name]:
                scope.names[name] = self._merged([before[name], scope.names[name]], hashed("repeated", over))
        return True

    # Lists, dicts and instances, which all the branches share

    @contextmanager
    def _changing(self, container: Value, how: str) -> Iterator[None]:
        """A change is as sure as the container itself, unless a test has come between."""
        doubts = (*self.guards, *self._left)
        earlier = self._doubted.get(container, "")
        if self._used[-1:] == [earlier]:  # to change it is not to use it
            self._used.pop()
        if doubts != self._doubts_at_birth.get(container, ()):
            if isinstance(container, Seq | Map):
                self._doubted[container] = hashed(earlier, *doubts, how, _outline(container))
            else:
                self.approximated(*doubts, how, _outline(container))
            self.doubts += 1
            yield
            self.doubts -= 1
        else:
            outer, self.doubts = self.doubts, 0
            yield
            self.doubts = outer

    def _store(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Namespace):
            owner.names[name] = self._merged([owner.names.get(name, value), value], "") if self.doubts else value
        elif isinstance(owner, Map | Instance | Class):
            with self._changing(owner, name):
                super()._store(owner, name, value)
        else:
            super()._store(owner, name, value)

    def _assign(self, target: ast.expr, value: Value, scope: Namespace) -> None:
        match target:
            case ast.Name(id=name) if name in scope.shared:
                outer = scope.parent or scope
                while outer.parent and name not in outer.names:
                    outer = outer.parent
                self.approximations.update(self.guards, self._left)
                outer.names[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets) if parts := containers.unpacked(targets, value):
                for each, part in zip(targets, parts, strict=True):
                    self._assign(each, part, scope)
            case ast.Subscript():
                owner, key = self.value(target.value, scope), self._key(target.slice, scope)
                if isinstance(owner, Map):
                    self._store(owner, exact.key_for(key), value)
                    owner.open |= not containers.is_known(key)
                elif isinstance(owner, Seq):
                    with self._changing(owner, digest_of(key)):
                        containers.set_item(self, owner, key, value)
                elif isinstance(owner, Frame):
                    series.set_item(self, owner, key, value, Site(scope.path, target.lineno))
                else:
                    if getattr(owner, "path", "") == "os.environ" and known(key) == "TZ":
                        self.approximated("TZ", digest_of(value), *self.guards)
                    self._store(owner, exact.key_for(key), value)
            case _:
                super()._assign(target, value, scope)

    # Expressions

    def value(self, node: ast.expr, scope: Namespace) -> Value:
        used = len(self._used)
        value = self._value(node, scope)
        is_new = not isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        if isinstance(value, Seq | Map | Instance):
            self._doubts_at_birth.setdefault(value, (*self.guards, *self._left) if is_new else ())
        if is_new and (doubts := self._used[used:]):
            if isinstance(value, Const) and not is_none(value):  # such as its length
                return opaque(value, *doubts)
            if isinstance(value, Seq | Map):
                self._doubted[value] = hashed(self._doubted.get(value, ""), *doubts)
        if value in self._doubted:
            self._used.append(self._doubted[value])
        return value

    def _value(self, node: ast.expr, scope: Namespace) -> Value:
        self.spend(1)
        match node:
            case ast.Name(id=name):
                return scope.find(name) or scope.module.names.setdefault(name, Opaque(name, name))
            case ast.Subscript():
                owner, key = self.value(node.value, scope), self._key(node.slice, scope)
                return spread(owner, lambda each: operators.item(self, each, key, Site(scope.path, node.lineno)))
            case ast.Tuple() | ast.Set():
                listed = self._listed(node.elts, scope)
                return (exact.distinct if isinstance(node, ast.Set) else exact.Tuple)(listed.items, listed.open)
            case ast.Dict():
                keys = [self.value(key, scope) if key else None for key in node.keys]
                return containers.mapped(zip(keys, [self.value(each, scope) for each in node.values], strict=True))
            case ast.BinOp(op=op):
                left, right = self.value(node.left, scope), self.value(node.right, scope)
                first, then = (left, right) if isinstance(op, ast.RShift) else (right, left)
                is_link = isinstance(op, ast.RShift | ast.LShift) and scheduling.link(self, first, then)
                return right if is_link else operators.binary(self, op, left, right)
            case ast.Compare():
                sides = [self.value(side, scope) for side in (node.left, *node.comparators)]
                tests = [operators.compare(op, *pair) for op, pair in zip(node.ops, pairwise(sides), strict=True)]
                holds = {self._holds(test) for test in tests}
                return tests[0] if len(tests) == 1 else derived(*tests) if None in holds else Const(all(holds))
            case ast.UnaryOp():
                return operators.unary(node.op, self.value(node.operand, scope))
            case ast.Lambda():
                return self._fix_defaults(Func(node, scope))
            case ast.Yield(value=ast.expr() as given) | ast.YieldFrom(value=given):
                value = self.value(given, scope)
                more = containers.elements(value) if isinstance(node, ast.YieldFrom) else Seq([value])
                self._commits_at_yield = len(self.state(Order).commits)
                so_far = self._yielded.setdefault(scope, Seq([]))
                so_far.items, so_far.open = [*so_far.items, *more.items], so_far.open or more.open
                self.approximations.update(self.guards, self._left)
                return Const(None)
            case ast.Yield():
                self._commits_at_yield = len(self.state(Order).commits)
        self.effort -= 1
        return super().value(node, scope)

    def _listed(self, nodes: Sequence[ast.expr], scope: Namespace) -> Seq:
        """A call sees only the items, so one of them has to stand for those that are not known."""
        listed = Seq([])
        for node in nodes:
            value = self.value(node, scope)
            part = containers.spliced(value) if isinstance(node, ast.Starred) else Seq([value])
            listed.items += part.items
            listed.open |= part.open
        return listed

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, outer: Namespace
    ) -> Value:
        scope = Namespace(outer.path, parent=outer)
        first = self.value(node.generators[0].iter, outer)
        if isinstance(first, ColumnNames) and (kept := self._all_but(node, first, scope)):
            return kept
        element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
        result = Seq([])
        doubts: list[str] = []

        def fill(over: Value, loops: Sequence[ast.comprehension]) -> None:
            items = containers.elements(over)
            doubts.extend([digest_of(over)] * items.open)
            for each in items.items:
                self._assign(loops[0].target, each, scope)
                tests = [self.value(test, scope) for test in loops[0].ifs]
                holds = [self._holds(test) for test in tests]
                if False not in holds:
                    unsure = [test for test, it in zip(tests, holds, strict=True) if it is None]
                    if unsure and not items.open:  # the item counts as there
                        self._used.append(digest_of(*unsure, each))
                    doubts.extend(digest_of(test) for test in unsure if items.open)
                    if loops[1:]:
                        fill(self.value(loops[1].iter, scope), loops[1:])
                    else:
                        result.items.append(self.value(element, scope))

        fill(first, node.generators)
        if doubts:
            return containers.unlisted(hashed(type(node).__name__, *doubts), result)
        if isinstance(node, ast.DictComp):
            return containers.mapped((pair.items[0], pair.items[1]) for pair in result.items if isinstance(pair, Seq))
        return exact.distinct(result.items) if isinstance(node, ast.SetComp) else result

    def _all_but(self, node: ast.expr, names: ColumnNames, scope: Namespace) -> ColumnNames | None:
        """For `[c for c in df.columns if c not in ...]`."""
        match node:
            case ast.ListComp(elt=item, generators=[ast.comprehension(target=ast.Name(id=name)) as loop]):
                inner = item.args[0] if isinstance(item, ast.Call) and last_name(item) == "col" and item.args else item
                if getattr(inner, "id", None) != name:
                    return None
            case _:
                return None
        for test in loop.ifs:
            match test:
                case ast.Compare(left=ast.Name(id=left), ops=[ast.NotIn() | ast.NotEq()], comparators=[right]):
                    is_apart = left == name and name not in fingerprint(right).names
                    gone = containers.strings(self.value(right, scope)) if is_apart else None
                    if gone is None:
                        return None
                    names = names.without(gone)
                case _:
                    return None
        return replace(names)

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        return dispatch.attribute(self, value, name, site) or super().attribute(value, name, site)

    # Calls

    def _outside(self, call: Call) -> Value:
        scheduling.note_dag(self, [call.path])
        if "task_id" in call.kwargs and call.name not in ("override", "partial"):
            return scheduling.as_task(self, call.given, partial(self._of_a_library, call))
        return self._of_a_library(call)

    def _of_a_library(self, call: Call) -> Value:
        if isinstance(call.receiver, Seq | Map) and call.name in containers.CHANGES:
            with self._changing(call.receiver, call.name):
                return containers.change(self, call)
        if result := dispatch.translated(self, call):
            return result
        for code in walk(call.given):
            if isinstance(code, Func | Class):
                code.digest = self.meaning(code)[0]
        return dispatch.untranslated(self, call, super()._outside)

    def _function(self, function: Func, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if not function.decorated and self._is_running(function):
            function.digest = self.meaning(function)[0]
        follow = partial(super()._function, function, args, kwargs)
        if not self.stack:  # something outside calls it, at a time of its own
            self.state(Order).task, self.state(Order).dag = Task(), None
        scheduling.note_dag(self, (each.path for each in function.decorators))
        if scheduling.is_task(function):
            follow = partial(scheduling.as_task, self, [*args, *kwargs.values()], follow)
        if self.guessing and not self.stack and function.name != "__init__" and scheduling.is_left_out(self, function):
            self._left.append("left out")
            try:
                return follow()
            finally:
                self._left.pop()
        return follow()

    def _instance(self, kind: Class, args: Sequence[Value], kwargs: dict[str, Value], site: Site) -> Instance:
        """A method that nothing calls is tried on the script's own instance, whose settings name the tables."""
        if self.guessing and not self.stack and kind in self._instances:
            return self._instances[kind]
        made = self._instances[kind] = super()._instance(kind, args, kwargs, site)
        return made

    def _result(self, function: Func, scope: Namespace) -> Value:
        if (yielded := self._yielded.pop(scope, None)) is None:
            return super()._result(function, scope)
        return merged(yielded.items) if function.decorator("contextmanager", "fixture") else yielded

    def _unknown(self, parameter: ast.arg, scope: Namespace) -> Value:
        value = super()._unknown(parameter, scope)
        return replace(value, digest=f"argument {parameter.arg}") if isinstance(value, Opaque) else value


def _outline(value: Value) -> str:
    """What a merge of values may lose, which is not how a frame or a column was made."""
    if isinstance(value, Seq):
        return hashed(*(each.digest if isinstance(each, Text | Const) else "" for each in value.items))
    if isinstance(value, Map | Instance):
        return hashed(*(value.items if isinstance(value, Map) else value.attrs))
    return value.digest if isinstance(value, Const) else type(value).__name__


def _outermost_calls(nodes: Sequence[ast.AST]) -> Iterator[ast.Call]:
    """What is printed may come of a call that writes."""
    for node in nodes:
        yield from [node] if isinstance(node, ast.Call) else _outermost_calls(list(ast.iter_child_nodes(node)))
