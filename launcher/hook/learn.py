"""Records a worker's imports of libraries for its successor, and hands over those done ahead."""

from __future__ import annotations

import _thread
import os
import sys

from . import origins, trace
from .script import Script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any, NoReturn

    from .preload import Preloaded

# A script that imports without end must not fill the supervisor's memory.
_MOST_IMPORTS = 400


class Journal:
    """A file of the supervisor's, in which each line is a word and some text."""

    def __init__(self, path: str) -> None:
        """Fails unless the file is there."""
        self._path, self._pid = path, os.getpid()
        os.stat(path)

    def write(self, word: str, text: str = "") -> None:
        """Adds a line, unless this process is a fork. The script never finds the file open."""
        try:
            if os.getpid() == self._pid:
                with open(self._path, "ab", buffering=0) as file:
                    file.write(f"{word} {' '.join(text.splitlines())}\n".encode(errors="replace"))
        except OSError:
            pass


def _resident() -> int:
    return int(origins.read("/proc/self/statm").split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Learner:
    """Stands around every import of a worker."""

    def __init__(
        self, journal: Journal, ahead: list[Preloaded], go_cold: Callable[[str], NoReturn] | None
    ) -> None:
        """Starts to record. go_cold starts the worker again, if what is in ahead proves wrong."""
        self._journal, self._ahead, self._go_cold = journal, ahead, go_cold
        self._hidden = {name: done for done in ahead for name in done.modules}
        self._script = Script()
        self._lock, self._thread = _thread.RLock(), _thread.get_ident()
        self._recorded, self._files = 0, 0
        self._said: set[str] = set()
        # _trace follows the outermost import of a library, while there is one.
        self._trace: trace.Trace | None = None
        origins.around_imports(self._around)
        vars(os).update(putenv=self._noting(os.putenv), unsetenv=self._noting(os.unsetenv))

    def _noting(self, real: Callable[..., None]) -> Any:
        @origins.hidden
        def change(name: Any, *value: Any) -> None:
            real(name, *value)
            if not self._trace:
                text = os.fsdecode(*value) if value else None
                self._safely(self._script.set_variable, os.fsdecode(name), text)

        return change

    def _around(self, spec: ModuleSpec) -> tuple[bool, Callable[[bool], None] | None]:
        if spec.name in self._hidden:
            with self._lock:
                wanted = self._hidden.get(spec.name)
                if spec.name in sys.modules or (wanted and self._hand_over(wanted, spec)):
                    return True, None
        if _thread.get_ident() != self._thread or self._recorded >= _MOST_IMPORTS:
            return False, None
        end = self._safely(self._begin, spec)
        return False, end and (lambda succeeded: self._safely(end, succeeded))

    def _safely(self, part: Callable[..., Any], *args: object) -> Any:
        """Gives up recording rather than fail the script."""
        try:
            return part(*args)
        except Exception as error:
            self._journal.write("note", f"standbys will learn no more imports: {error!r}")
            self._recorded, self._trace = _MOST_IMPORTS, None
            return None

    def _begin(self, spec: ModuleSpec) -> Callable[[bool], None] | None:
        """Returns anything that is to be called once a module is loaded."""
        whose = origins.of_spec(spec)
        if whose == origins.USER and spec.has_location:
            self._script.add_file(str(spec.origin))
            if self._trace:
                self._trace.objection = f"runs your {spec.name}"
        if self._trace:
            return None
        if whose == origins.USER:
            self._script.imported.add(spec.name)
            self._script.watch()
            return None
        if whose == origins.PYTHON:
            return lambda _: self._script.watch()

        self._script.look()
        by_user, settings, resident = self._by_user(), trace.settings(), _resident()
        imported = self._trace = trace.Trace(sockets=False)

        def end(succeeded: bool) -> None:
            imported.end()
            self._trace = None
            why = f"it {imported.objection}" if imported.objection else ""
            doing = self._script.objection(imported, by_user, settings)
            if doing := doing or self._computed(imported, by_user=by_user):
                why = why or f"the script {doing} first"
            if why:
                # What it has patched and set, a standby will lack.
                self._script.variables.update(dict.fromkeys(imported.variables, (False, None)))
                self._script.look(by=f"imports {spec.name}, which ")
            self._script.accept()
            self._script.watch()
            if succeeded:
                self._record(spec.name, imported, _resident() - resident, why, by_user=by_user)

        return end

    def _by_user(self) -> bool:
        frame = origins.caller()
        if frame and origins.of_file(frame.f_code.co_filename) == origins.USER:
            if os.path.abspath(frame.f_code.co_filename) not in self._script.files:
                self._script.add_file(frame.f_code.co_filename)  # as with python -m
            return True
        return False

    def _variables(
        self, imported: trace.Trace, *, by_user: bool
    ) -> dict[str, tuple[str, str] | None]:
        """Returns those that were set and an import may see. Machine code reads unobserved."""
        return {
            name: source
            for name, (is_users, source) in self._script.variables.items()
            if imported.reads(name) or (imported.native and (is_users or by_user))
        }

    def _computed(self, imported: trace.Trace, *, by_user: bool) -> str:
        names = [
            n for n, source in self._variables(imported, by_user=by_user).items() if not source
        ]
        return f"works out {names[0]}" if names else ""

    def _record(
        self, name: str, imported: trace.Trace, size: int, why: str, *, by_user: bool
    ) -> None:
        variables = self._variables(imported, by_user=by_user)
        reads = set(filter(imported.reads, os.environ)) - variables.keys()
        files = dict(list(self._script.files.items())[self._files :])
        self._recorded, self._files = self._recorded + 1, len(self._script.files)
        entry = {"name": name, "files": files, "variables": variables, "withheld": bool(why)}
        entry["by_user"] = by_user
        entry["reads"] = sorted(reads | (self._script.mentioned if variables else set()))
        self._journal.write("withheld" if why else "import", f"{max(size, 0)} {entry!a}")
        if why and why not in self._said:
            self._said.add(why)
            self._journal.write("note", f"standbys will not import {name}: {why}")

    def _hand_over(self, wanted: Preloaded, spec: ModuleSpec) -> bool:
        """Gives the script an import that was done ahead, and those it used, if it is right."""
        due = [wanted]
        for done in reversed(self._ahead[: self._ahead.index(wanted)]):
            if done.waiting and any(done.packages & later.needs for later in due):
                due.insert(0, done)
        self._script.look()
        by_user, settings = self._by_user() and wanted.by_user, trace.settings()
        for done in due:
            asked = by_user and done is wanted
            doing = self._script.objection(done.trace, asked, settings)
            seen = set(done.variables)
            # To start over would now fail the peers, which is too much to pay for a mere chance.
            if not settings["the process group"]:
                seen.update(self._variables(done.trace, by_user=asked))
            if differing := [n for n in done.differing() if n in seen or done.trace.reads(n)]:
                doing = doing or f"sets {differing[0]} otherwise"
            if not doing and done is wanted and not done.is_from(spec):
                doing = f"finds another {spec.name}"
            if doing:
                self._give_up(f"this time the script {doing} before it imports {done.name}")
                return False
            outer, self._trace = self._trace, done.trace
            try:
                done.reveal()
            finally:
                self._trace = outer
            for name in done.modules:
                self._hidden.pop(name, None)
            # The hook's other parts wait for certain imports.
            for finder in filter(origins.is_ours, sys.meta_path[:]):
                for name in done.trace.modules if finder is not self._trace else ():
                    finder.find_spec(name, None)
            self._script.accept()
            doing = self._computed(done.trace, by_user=done.by_user)
            why = doing and f"the script {doing} first"
            self._record(done.name, done.trace, done.size, why, by_user=done.by_user)
        self._script.watch()
        return True

    def _give_up(self, why: str) -> None:
        """Forgets the imports that are left. A process cannot load machine code afresh."""
        native = {package for done in self._ahead if done.trace.native for package in done.packages}
        left = [done for done in self._ahead if done.waiting]
        if self._go_cold and any(done.needs & native for done in left):
            self._go_cold(f"{why}, so it starts over")
        self._journal.write("cold", why)
        self._hidden.clear()
