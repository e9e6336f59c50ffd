"""The part of a job's code that its writes can depend on. It is found by names alone, and so errs on the large side."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from downwind.jobs.finding import Jobs
from downwind.jobs.records import ANY_ATTRIBUTE, Statement, all_methods
from downwind.jobs.sources import read_source
from downwind.jobs.words import split, words_in
from downwind.python.syntax import words
from downwind.support.graphs import reachable

# With one of these, code can get at what it does not name.
_REFLECTION = words(f"""
    {ANY_ATTRIBUTE} attrgetter methodcaller globals locals vars() eval() exec() import_module __import__ getmembers
    instantiate iter_modules walk_packages __subclasses__ __init_subclass__ __dict__ __getattribute__
""")
_RENDERING = words("render render_template")  # a template may call any method of what it is given


class Slice:
    """The statements that write or run for their effect, and those that bind a name which these use."""

    def __init__(self, jobs: Jobs, job: str) -> None:
        self._jobs, self.job = jobs, job
        paths = reachable([job], jobs.links.imported) if jobs.files.has(job) else []
        self._writers = jobs.writers(job) if paths else set()
        self._statements = {path: jobs.links.source(path).statements for path in paths}

    def differs(self, other: "Slice", path: str) -> bool:
        """Whether an edit to this file, between the two revisions, can get to a write."""
        if not all(side._writers and path in side._statements for side in (self, other)):
            return True
        return self._effectful != other._effectful or self._logic(path) != other._logic(path)

    def logic_of_asset(self, name: str) -> list[str]:
        """The code in the job's own file that may decide a Dagster asset, without what only other assets use."""
        statements, assets = self._with_logic(self.job), self._jobs.assets(self.job)

        def uses(statement: Statement) -> set[str]:
            return statement.mentions - assets if statement.configures else statement.mentions

        def is_root(statement: Statement) -> bool:
            return self._has_effect(statement) or statement.configures

        def used_by(bound: str) -> set[str]:
            return {used for each in statements if bound in {*each.binds, each.owner} for used in uses(each)}

        roots = [name, *(used for each in statements if is_root(each) for used in uses(each))]
        used = set(reachable(roots, used_by))
        if used & _REFLECTION:
            return [each.logic for each in statements]
        return [each.logic for each in statements if is_root(each) or used & {*each.binds, each.owner}]

    def may_call_unnamed(self, path: str) -> bool:
        """Whether it may get at this file's code without naming it: by an import by name, or through a registry."""
        own = self._statements.get(path, ())
        shared = self._own.intersection(name for each in own if each.kind == "import" for name in each.binds)
        effects = (each for each in own if self._has_effect(each) and "__name__" not in each.mentions)
        return any(path in self._jobs.links.chosen(each) for each in self._statements) or any(
            shared & each.mentions for each in effects
        )

    def differs_in_lookups(self, other: "Slice", path: str, called: Collection[str]) -> bool:
        """Whether the edit is to code that may be run by `getattr(steps, name)`, and that was not seen to run."""
        statements = [each for part in self._statements.values() for each in part]
        searched = (each for module in self._searched for each in self._statements[module])
        unseen = {name for each in searched if each.kind == "definition" for name in each.binds if name not in called}
        if not unseen:
            return False
        used = reachable(unseen, lambda name: (it for each in statements if name in each.binds for it in each.mentions))
        kept = {each.logic for each in other._with_logic(path)}
        return any(each.logic not in kept for each in self._with_logic(path) if not each.binds.isdisjoint(used))

    @cached_property
    def _searched(self) -> set[str]:
        """Its own modules in which it looks up names that it works out. One may be called as a library is."""
        names = {path: {name for each in part for name in each.searched} for path, part in self._statements.items()}
        modules = set[str]().union(*names.values())
        return {
            path for path in names if "" in names[path] or modules.intersection(path.removesuffix(".py").split("/"))
        }

    def takes(self, text: str, paths: Iterable[str]) -> bool:
        """Whether a write may get these words from one of these modules."""
        if not any(path in self._statements for path in paths):
            return False
        return not self._used.isdisjoint(_REFLECTION) or self.spells(text)

    def spells(self, text: str) -> bool:
        return self._words.issuperset(split(text))

    @cached_property
    def _words(self) -> set[str]:
        return words_in(" ".join(self._used))

    @cached_property
    def only_saves_files(self) -> bool:
        """Whether it leaves warehouses and lakes alone, as do the scripts that it starts."""
        links = self._jobs.links
        blocks = [block for path in (self.job, *self._started) for block in links.source(path).blocks]
        imported = (block for path in self._statements for block in links.source(path).blocks)
        blocks += [block for block in imported if not block.name or self._uses({block.name})]
        return any(block.saves for block in blocks) and not any(b.stores or b.holds_a_write for b in blocks)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self._statements, *self._started]))

    @cached_property
    def _started(self) -> list[str]:
        links = self._jobs.links
        first = (each for path in self._statements for each in links.started(path))
        return reachable(first, lambda path: links.imported(path) | links.started(path))

    def _logic(self, path: str) -> list[str]:
        return [each.logic for each in self._with_logic(path) if self._is_root(each, path) or self._is_used(each)]

    def _with_logic(self, path: str) -> list[Statement]:
        return read_source(path, self._jobs.files.legible(path), with_logic=True).statements

    def _is_used(self, statement: Statement) -> bool:
        if not (owner := statement.owner):
            return self._uses(statement.binds)
        return self._uses({owner}) and self._uses({*statement.binds, all_methods(owner), *_RENDERING})

    def _uses(self, names: set[str]) -> bool:
        return not (self._used.isdisjoint(names) and self._used.isdisjoint(_REFLECTION))

    def _is_root(self, statement: Statement, path: str) -> bool:
        if statement.configures or self._has_effect(statement) or self._may_start_a_writer(statement, path):
            return True
        is_run = statement.kind == "assignment" and bool(statement.calls)
        return path == self.job and (is_run or not self._writers.isdisjoint(statement.binds | statement.mentions))

    def _may_start_a_writer(self, statement: Statement, path: str) -> bool:
        """In a file that does so, any may but an import, or a plain function that names no script and no other code."""
        links = self._jobs.links
        if statement.kind == "import" or not any(map(self._jobs.writers, links.started(path))):
            return False
        if statement.kind != "definition" or statement.calls or statement.stands_for or statement.owner:
            return True
        others = statement.mentions - statement.binds
        return bool(others & (self._own | _REFLECTION) or links.scripts_among(statement.paths, path))

    def _has_effect(self, statement: Statement) -> bool:
        """A definition has one if it calls the job's own code, as a decorator that registers it does."""
        return statement.kind == "other" or not self._own.isdisjoint(statement.calls)

    @cached_property
    def _own(self) -> set[str]:
        """The names of what the job defines, and of what a notebook is given."""
        statements = [each for part in self._statements.values() for each in part]
        defined = {name for each in statements if each.kind != "import" and not each.owner for name in each.binds}
        imported = (each for each in statements if each.kind == "import" and each.mentions & defined)
        return defined.union(*(each.binds for each in imported), ("spark", "dbutils"))

    @cached_property
    def _effectful(self) -> set[str]:
        return {path for path, statements in self._statements.items() if any(map(self._has_effect, statements))}

    @cached_property
    def _used(self) -> set[str]:
        uses: dict[str, set[str]] = defaultdict(set)
        parameters: dict[str, set[str]] = {}  # of each function and class that the job defines
        for each in (each for part in self._statements.values() for each in part if each.kind == "definition"):
            for name in each.binds:
                parameters.setdefault(name, set()).update(each.parameters)
        for path, statements in self._statements.items():
            for each in statements:
                mentions = set(each.mentions)
                for taker, given in each.handed:
                    if taker not in parameters:  # a library may call any method of what it is handed
                        mentions.add(all_methods(given))
                    for parameter in parameters.get(taker, ()):  # and our own function may hand it on
                        uses[all_methods(parameter)].add(all_methods(given))
                if each.searched and self._searched:
                    mentions.add(ANY_ATTRIBUTE)
                if self._is_root(each, path):
                    uses[""] |= {*each.binds, *mentions, each.owner}
                for name in (*each.binds, all_methods(each.owner)):
                    uses[name] |= mentions
                for name in each.binds:
                    uses[all_methods(name)].update(map(all_methods, filter(None, each.stands_for)))
        return set(reachable([""], lambda name: uses.get(name, ())))
