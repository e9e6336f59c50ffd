"""Reads commits straight from git's object store. No file, ref or index of the clone is changed."""

import os
import posixpath
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen, run
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Thread
from typing import IO, NamedTuple

from downwind.errors import InputError, ProjectError
from downwind.repository.files import Files, UnreadableError, joined, leads_outside, leads_to_uncommitted
from downwind.repository.memory import kept
from downwind.support.files import MAX_TEXT_BYTES, decode, too_large
from downwind.support.secrets import redact
from downwind.support.words import did_you_mean

LINK_MODE, SUBMODULE_MODE = "120000", "160000"
_GIT = ("git", "--no-optional-locks", "-c", "diff.autoRefreshIndex=false")  # or `diff` rewrites the index
_MAX_LINKS = 8
_TREES_KEPT = 4  # those of one review, and of the next
_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_DEEPEN = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab."


class TreeEntry(NamedTuple):
    mode: str
    id: str


class GrepSearch(Thread):
    """One `git grep` of a commit. It runs while Python does other work."""

    def __init__(self, root: Path, commit: str, suffixes: tuple[str, ...], expression: str) -> None:
        super().__init__(daemon=True)
        self._root, self._commit = root, commit
        # More threads would take the processor from the work that goes on meanwhile.
        self._arguments = ["--threads=1", "-e", expression, commit, "--", *(f"*{ending}" for ending in suffixes)]
        self._found: set[str] | None = None
        self.start()

    def run(self) -> None:
        # Perl's syntax is several times quicker, and not every git is built with it.
        for syntax in ("--perl-regexp", "--extended-regexp"):
            command = [*_GIT, "grep", "-lz", "--no-color", "--no-recurse-submodules", syntax, *self._arguments]
            try:
                done = run(command, cwd=self._root, env=_as_bytes(), stdin=DEVNULL, capture_output=True, check=False)
            except OSError:
                return
            if done.returncode in (0, 1):
                self._found = {name[len(self._commit) + 1 :] for name in os.fsdecode(done.stdout).split("\0")[:-1]}
                return

    def found(self) -> set[str] | None:
        """None if git could not do it."""
        self.join()
        return self._found


def _as_bytes() -> dict[str, str]:
    """The environment, without what would make git decode the files or read our patterns in another way."""
    return {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")} | {"LC_ALL": "C"}


class _Objects:
    """What has been read of a repository's objects, which never change."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes | None] = {}
        self.trees: dict[str, dict[str, TreeEntry]] = {}
        self.first: tuple[str, Mapping[str, TreeEntry]] | None = None
        self.searches: dict[tuple[tuple[str, ...], str], GrepSearch] = {}


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        found = kept((Repository, folder), partial(self._run, "rev-parse", "--show-toplevel", "--show-prefix"))
        if found.returncode:
            raise ProjectError(
                f"{folder} is not in a git repository that can be read: {_complaint(found)}",
                "Run downwind in a clone, or give --base a folder that holds the earlier revision.",
            )
        root, prefix = os.fsdecode(found.stdout).split("\n")[:2]
        self._folder = self.root = Path(root)
        self.prefix = joined(prefix)
        self._objects = kept((_Objects, self.root), _Objects)

    def commit(self, ref: str) -> str:
        """A CI checkout has `origin/main` and no `main`, so the remote's branch is the second choice."""
        for spelling in (ref, f"origin/{ref}"):
            if found := self._answer("rev-parse", "--verify", "--quiet", "--end-of-options", spelling + "^{commit}"):
                return found
        refs = self._answer("for-each-ref", "--format=%(refname:short)").split()
        if self.is_shallow:
            kind, hint = "this shallow clone", _DEEPEN
        else:
            kind, hint = "this repository", "Check its spelling, or fetch it."
        raise ProjectError(f"{ref!r} is not a folder, nor a revision in {kind}.", did_you_mean(ref, refs) or hint)

    def staged(self) -> str:
        """A commit of what is staged. No ref leads to it, so git clears it away in time, as it does a dropped stash."""
        tree = self._output("write-tree").decode().strip()
        identity = ("-c", "user.name=downwind", "-c", "user.email=downwind@localhost")
        making = ("commit-tree", "--no-gpg-sign", "-p", self.commit("HEAD"), "-m", "Staged", tree)
        return self._output(*identity, *making).decode().strip()

    def merge_base(self, base: str, head: str) -> str:
        found = self._answer("merge-base", "--end-of-options", base, head)
        if found := found or self._answer("merge-base", self.commit(base), self.commit(head)):
            return found
        if self.is_shallow:
            raise ProjectError(f"This shallow clone does not reach the commit where {head} left {base}.", _DEEPEN)
        raise ProjectError(f"{base} and {head} have no history in common.", "Give the branch that this one left.")

    def default_branch(self) -> str:
        """For a base that is no revision, and so does not say what the change started from."""
        for name in _DEFAULT_BRANCHES:
            if self._answer("rev-parse", "--verify", "--quiet", name + "^{commit}"):
                return name
        raise ProjectError("This clone has no default branch.", _DEEPEN)

    def branch(self, ref: str) -> str | None:
        name = self._answer("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
        if name.startswith("refs/remotes/"):
            return name.split("/", 3)[-1]
        return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None

    def entries(self, commit: str) -> dict[str, TreeEntry]:
        trees = self._objects.trees
        if commit not in trees:
            if len(trees) >= _TREES_KEPT:
                del trees[next(iter(trees))]
            trees[commit] = self._listed(commit)
        self._objects.first = self._objects.first or (commit, trees[commit])
        return trees[commit]

    def _listed(self, commit: str) -> dict[str, TreeEntry]:
        entries = {}
        for record in self._records("ls-tree", "-r", "-z", commit):
            about, _, path = record.partition("\t")
            mode, _, blob = about.split()
            entries[path] = TreeEntry(mode, blob)
        return entries

    @property
    def searched(self) -> tuple[str, Mapping[str, TreeEntry]]:
        """Only the first commit that was listed is searched, since other revisions share most of its files."""
        return self._objects.first or ("HEAD", self.entries("HEAD"))

    def search(self, suffixes: tuple[str, ...], expression: str) -> GrepSearch:
        commit, _ = self.searched
        if (suffixes, expression) not in self._objects.searches:
            self._objects.searches[suffixes, expression] = GrepSearch(self.root, commit, suffixes, expression)
        return self._objects.searches[suffixes, expression]

    def differing(self, *commits: str) -> set[str]:
        """The paths where two commits differ, or where the tracked files on disk may differ from one."""
        return set(self._records("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", *commits, "--"))

    def tracked(self) -> list[str]:
        return kept((self.root, "tracked"), partial(self._records, "ls-files", "-z"))

    @cached_property
    def left_out(self) -> dict[str, TreeEntry]:
        """The tracked files that a sparse checkout keeps off the disk."""
        if self._answer("config", "--bool", "core.sparseCheckout") != "true":
            return {}
        entries = {}
        for record in self._records("ls-files", "--stage", "-t", "-z"):
            about, _, path = record.partition("\t")
            tag, mode, blob, _ = about.split()
            if tag == "S" and not os.path.lexists(self.root / path):
                entries[path] = TreeEntry(mode, blob)
        return entries

    def untracked(self) -> set[str]:
        """Without the files that git ignores, or downwind's own folder, where CI puts a copy of the base."""
        return set(self._records("ls-files", "--others", "--exclude-standard", "--exclude=.downwind/", "-z"))

    def beside_the_tracked(self) -> list[str]:
        """The untracked and the ignored files. A folder that holds nothing else stands for all in it."""
        return [path.rstrip("/") for path in self._records("ls-files", "--others", "--directory", "-z")]

    def export(self, commit: str, folder: Path) -> None:
        """Writes its files there as a checkout would, through an index of its own."""
        with TemporaryDirectory() as scratch:
            environment = os.environ | {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            for step in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={folder}/")):
                command = [*_GIT, "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", *step]
                done = run(command, cwd=self.root, env=environment, stdin=DEVNULL, capture_output=True, check=False)
                if done.returncode:
                    raise ProjectError(f"The base could not be copied: {_complaint(done)}")

    def blobs(self, ids: Collection[str]) -> Mapping[str, bytes | None]:
        """Their contents, or None for one that is too large."""
        if wanted := set(ids) - self._objects.blobs.keys():
            with TemporaryFile() as request:  # not a pipe, which would fill while the answers wait to be read
                request.write("".join(f"{blob}\n" for blob in wanted).encode())
                request.seek(0)
                command = [*_GIT, "cat-file", "--buffer", "--batch"]
                with Popen(command, cwd=self._folder, stdin=request, stdout=PIPE, stderr=DEVNULL) as git:
                    assert git.stdout
                    self._objects.blobs |= {blob: _next_blob(git.stdout) for blob in wanted}
        return self._objects.blobs

    def large_blob(self, blob: str, limit: int) -> bytes | None:
        size = self._answer("cat-file", "-s", blob)
        return self._output("cat-file", "blob", blob) if size and int(size) <= limit else None

    @property
    def is_shallow(self) -> bool:
        return self._answer("rev-parse", "--is-shallow-repository") == "true"

    def _answer(self, *arguments: str) -> str:
        """For a question whose answer may be that there is none."""
        return kept((self.root, arguments), partial(self._run, *arguments)).stdout.decode(errors="replace").strip()

    def _records(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._output(*arguments)).split("\0")[:-1]

    def _output(self, *arguments: str) -> bytes:
        result = self._run(*arguments)
        if result.returncode:
            raise ProjectError(f"git {arguments[0]} failed: {_complaint(result)}", "Check the clone with `git fsck`.")
        return result.stdout

    def _run(self, *arguments: str) -> CompletedProcess[bytes]:
        try:
            return run([*_GIT, *arguments], cwd=self._folder, stdin=DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise ProjectError(f"Cannot run git: {error.strerror}.", "Install git, or give --base a folder.") from error


def _next_blob(answers: IO[bytes]) -> bytes | None:
    size = answers.readline().rpartition(b" ")[2].strip()
    if not size.isdigit():
        raise ProjectError("Some files of these commits are not in this clone.", "Run `git fetch --refetch`.")
    left = int(size) + 1  # a line break follows
    if left <= MAX_TEXT_BYTES + 1:
        return answers.read(left)[:-1]
    while skipped := answers.read(min(left, MAX_TEXT_BYTES)):
        left -= len(skipped)
    return None


def _complaint(result: CompletedProcess[bytes]) -> str:
    return redact(result.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")) + "."


class Commit(Files):
    def __init__(self, repository: Repository, entries: Mapping[str, TreeEntry], prefix: str) -> None:
        super().__init__(prefix)
        self._repository = repository
        self.entries = entries

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self.entries)

    @cached_property
    def submodules(self) -> dict[str, str]:
        return {path: entry.id for path, entry in self.entries.items() if entry.mode == SUBMODULE_MODE}

    def at_root(self) -> "Commit":
        """The same revision, with paths that start at the root of the repository."""
        whole = copy(self)
        Files.__init__(whole, "")
        return whole

    def changed_since(self, base: "Commit") -> frozenset[str]:
        """Paths from the root. A file on disk has no id yet, and may only have been touched, so it is read."""
        old, new = ({path: entry.id for path, entry in side.entries.items()} for side in (base, self))
        differing = {path for path, _ in old.items() ^ new.items()}
        on_disk = [path for path in differing if old.get(path) and new.get(path) == "" and path not in self.submodules]
        base.preload(on_disk)
        return frozenset(differing.difference(path for path in on_disk if base.same(path, self, path)))

    def under(self, folder: str) -> list[str]:
        return self._under(joined(folder), self._followed(self.shown(joined(folder))), set())

    def _under(self, folder: str, real: str, entered: set[str]) -> list[str]:
        """Behind a link, each further folder is `entered` once. Those that link to each other have countless paths."""
        start, found = f"{real}/" if real else "", []
        for path in takewhile(lambda path: path.startswith(start), self._paths[bisect_left(self._paths, start) :]):
            inner, mode = path[len(start) :], self.entries[path].mode
            if inner.startswith(".") or "/." in inner or mode == SUBMODULE_MODE:
                continue
            inner = f"{folder}/{inner}" if folder else inner
            linked = []
            if mode == LINK_MODE and self._descends(path) and (target := self._followed(path)) not in entered:
                behind = entered or set()
                behind.add(target)
                linked = self._under(inner, target, behind)
            found += linked or [inner]
        return found

    def start_matching(self, suffixes: tuple[str, ...], expression: str) -> None:
        self._repository.search(suffixes, expression)

    def matching(self, suffixes: tuple[str, ...], expression: str) -> list[str]:
        search = self._repository.search(suffixes, expression)
        edited = self._matching(self._own(path for path in self._unsearched if path.endswith(suffixes)), expression)
        if (found := search.found()) is None:
            return super().matching(suffixes, expression)
        return sorted([*self._own(path for path in found - self._unsearched if path in self.entries), *edited])

    @cached_property
    def _unsearched(self) -> set[str]:
        _, searched = self._repository.searched
        return {path for path, entry in self.entries.items() if entry != searched.get(path)}

    def _own(self, paths: Iterable[str]) -> list[str]:
        """The plain, visible files of this folder, among some of the repository's."""
        start = f"{self.prefix}/" if self.prefix else ""
        plain = (
            path
            for path in paths
            if path.startswith(start) and self.entries[path].mode not in (LINK_MODE, SUBMODULE_MODE)
        )
        return [inner for path in plain if "/." not in "/" + (inner := path[len(start) :])]

    def _descends(self, link: str) -> bool:
        """False for a link to a folder above it, which would have no end."""
        target = self._followed(link)
        return bool(target) and not link.startswith(f"{target}/")

    def _followed(self, path: str, links_left: int = _MAX_LINKS) -> str:
        """The path with each symbolic link in it replaced by its target."""
        link, rest = path, ""
        while link and link not in self.entries:
            link, _, name = link.rpartition("/")
            rest = f"{name}/{rest}"
        if not link or not links_left or self.entries[link].mode != LINK_MODE:
            return path
        return self._followed(joined(posixpath.dirname(link), self._target(link), rest), links_left - 1)

    def _target(self, link: str) -> str:
        blob = self.entries[link].id
        return os.fsdecode(self._repository.blobs([blob])[blob] or b"")

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        real = {path: self._followed(self.shown(path)) for path in paths}
        entries = {path: self.entries.get(target) for path, target in real.items()}
        ids = {path: entry.id for path, entry in entries.items() if entry and entry.mode != SUBMODULE_MODE}
        blobs = self._repository.blobs(ids.values())
        loaded: dict[str, str | UnreadableError | None] = dict.fromkeys(paths)
        for path, target in real.items():
            if path in ids:
                loaded[path] = kept((ids[path], target), partial(_text_of, blobs[ids[path]], target))
            elif target.startswith(("/", "../")) and self.shown(path) in self.entries:
                loaded[path] = leads_outside(self.shown(path))
            elif target != self.shown(path) and self.shown(path) in self.entries:
                loaded[path] = leads_to_uncommitted(self.shown(path))
        return loaded

    def has(self, path: str) -> bool:
        return self.shown(path) in self.entries

    def submodules_in(self, folder: str) -> list[str]:
        start = f"{self.shown(folder)}/".lstrip("/")
        return [path for path in self.submodules if f"{path}/".startswith(start) or start.startswith(f"{path}/")]

    def submodule(self, path: str) -> Files | None:
        folder, pinned = self._repository.root / path, self.submodules[path]
        if not (pinned and (folder / ".git").exists()):
            return None
        try:
            inner = Repository(folder)
            return Commit(inner, inner.entries(pinned), "")
        except ProjectError:
            return None

    def hidden_folders(self) -> list[str]:
        start = f"{self.prefix}/".lstrip("/")
        paths = (f"/{path.removeprefix(start)}" for path in self.entries if path.startswith(start))
        ends = ((path, path.find("/", path.index("/.") + 1)) for path in paths if "/." in path)
        return sorted({path[1:end] for path, end in ends if end > 0})

    def content(self, path: str, limit: int) -> bytes | None:
        return self._repository.large_blob(blob, limit) if (blob := self.blob(path)) else None

    def blob(self, path: str) -> str | None:
        """What git calls the contents of a plain file."""
        entry = self.entries.get(self.shown(path))
        return entry.id if entry and entry.mode != LINK_MODE else None

    def is_as_in(self, other: Files, path: str) -> bool:
        if not isinstance(other, Commit):
            return False
        mine, theirs = (side.entries.get(side._followed(side.shown(path))) for side in (self, other))
        return mine == theirs and (mine is None or bool(mine.id))

    def same(self, path: str, other: Files, other_path: str) -> bool:
        if isinstance(other, Commit) and (blob := self.blob(path)) and blob == other.blob(other_path):
            return True
        return super().same(path, other, other_path)


def _text_of(data: bytes | None, path: str) -> str | UnreadableError:
    try:
        return UnreadableError.of(too_large(path)) if data is None else decode(data, path)
    except InputError as error:
        return UnreadableError.of(error)
