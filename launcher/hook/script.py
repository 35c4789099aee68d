"""Keeps track of what the script has done that could change the outcome of a later import."""

from __future__ import annotations

import _imp
import os
import sys

from . import origins, trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SEPARATORS = bytes(c if bytes([c]).isalnum() or c == ord("_") else 32 for c in range(256))
_MODULE, _FUNCTION = type(sys), type(lambda: None)
_ABSENT = object()


def digest(content: bytes | str) -> str:
    """Stands for a file or a value in the record, which other nodes see."""
    return _imp.source_hash(0, os.fsencode(content)).hex()


def _items(holder: Any) -> dict[Any, Any]:
    if type(holder) in (list, set):
        return dict(enumerate(holder))
    return dict(holder if type(holder) is dict else origins.namespace(holder))


class Script:
    """The script's doings since the interpreter started."""

    def __init__(self) -> None:
        """Takes the process as it is for undisturbed."""
        # files has a digest of each of the user's files that has begun to run.
        self.files: dict[str, str] = {}
        # variables has those that were set outside imports: whether at the user's word, and the
        # file and digest of the value if it is a literal. mentioned has the ones named beside them.
        self.variables: dict[str, tuple[bool, tuple[str, str] | None]] = {}
        self.mentioned: set[str] = set()
        # imported has the modules that the script did not put in sys.modules by hand.
        self.imported = set(sys.modules)

        self._original: dict[str, str | None] = {}
        self._handlers = trace.handlers()
        self._handled: set[str] = set()
        self._path, self._finders = set(sys.path), sys.meta_path[:]
        self._added: set[str] = set()
        self._generators: dict[str, object] = {}
        self._seeded: set[str] = set()
        self._settings = trace.settings()
        # A script can patch only what it can name, so no more than that is watched.
        self._words: set[str] = {"builtins"}
        self._modules: set[str] = set()
        self._watched: dict[int, tuple[str, bool, Any, dict[Any, Any]]] = {}
        self._patched = self._changed = ""
        self.add_file(sys.argv[0])
        self.watch()

    def add_file(self, path: str) -> None:
        """Takes note of one of the user's files, before it runs."""
        if not os.path.isfile(path):
            return
        text = origins.read(path)
        self.files[os.path.abspath(path)] = digest(text)
        words = set(text.translate(_SEPARATORS).decode().split())
        if not words <= self._words:
            self._words |= words
            self._modules.clear()

    def set_variable(self, name: str, value: str | None) -> None:
        """Takes note of a variable that is being set, or with None unset."""
        if value == self._original.setdefault(name, os.environ.get(name)):
            self.variables.pop(name, None)
            del self._original[name]
        elif frame := origins.caller():
            code = frame.f_code
            written = set(origins.literals(code))
            literal = name in written and value in written
            source = (os.path.abspath(code.co_filename), digest(value or "")) if literal else None
            # A library that does not spell the name has it from the user, as from a .env file.
            by_user = origins.of_file(code.co_filename) == origins.USER or name not in written
            self.variables[name] = (by_user, source)
            if by_user:
                self.mentioned.update(
                    c for c in code.co_consts if isinstance(c, str) and c in os.environ
                )
                self.mentioned.discard(name)

    def watch(self) -> None:
        """Starts to watch whatever the script can name and is not watched yet."""
        for name in sys.modules.keys() - self._modules:
            spec = origins.namespace(sys.modules.get(name)).get("__spec__")
            if getattr(spec, "_initializing", False):
                continue
            self._modules.add(name)
            if name == "random":
                self._generators.setdefault(name, trace.generators()[name])
            if name.rpartition(".")[2] not in self._words:
                continue
            if (whose := origins.of_module(name)) == origins.USER or name == "sys":
                continue
            module, is_library = sys.modules.get(name), whose == origins.LIBRARY
            self._watch(name, is_library, module)
            attributes = origins.namespace(module)
            for word in self._words & attributes.keys():
                value = attributes[word]
                if type(value) is _FUNCTION and is_library:
                    if origins.of_file(value.__code__.co_filename) == origins.LIBRARY:
                        self._watch(value.__module__, True, value.__globals__)
                elif type(value) is not _MODULE and (is_library or type(value) is type):
                    self._watch(f"{name}.{word}", is_library, value)

    def _watch(self, name: str, is_library: bool, holder: Any) -> None:
        if id(holder) not in self._watched:
            self._watched[id(holder)] = (name, is_library, holder, _items(holder))

    def look(self, by: str = "") -> None:
        """Finds what has been patched or changed since `accept`. It is never forgotten.

        by begins the description, if this is not the script's own doing.
        """
        self._added = set(sys.path) - self._path
        states = trace.generators()
        self._seeded.update(g for g, state in self._generators.items() if state != states[g])
        self._handled.update(h for h, now in trace.handlers().items() if self._handlers[h] != now)
        for name in (sys.modules.keys() - self.imported) & self._words:
            spec = origins.namespace(sys.modules.get(name)).get("__spec__")
            if getattr(spec, "name", None) != name:
                self._patched = self._patched or f"{by}replaces the module {name}"
        for finder in sys.meta_path:
            if finder not in self._finders and not origins.is_ours(finder):
                self._patched = self._patched or f"{by}adds the import hook {type(finder).__name__}"
        for name, is_library, holder, before in self._watched.values():
            now = _items(holder)
            for key in [k for k, v in now.items() if before.get(k, _ABSENT) is not v] + list(
                before.keys() - now.keys()
            ):
                old, new = before.get(key, _ABSENT), now.get(key)
                if origins.is_ours(new):
                    continue
                if callable(old) and (key in self._words or _is_users(new)):
                    self._patched = self._patched or f"{by}replaces {name}.{key}"
                elif is_library and not (old is _ABSENT and _is_cached(key, new)):
                    self._changed = self._changed or f"{by}changes {name}.{key}"

    def accept(self) -> None:
        """Takes what has changed since `look` for an import's own doing."""
        self._path, self._finders = set(sys.path) - self._added, sys.meta_path[:]
        self._handlers, self.imported = trace.handlers(), set(sys.modules)
        self._generators = {g: state for g, state in trace.generators().items() if state}
        for key, (name, is_library, holder, _) in self._watched.items():
            self._watched[key] = (name, is_library, holder, _items(holder))

    def objection(self, imported: trace.Trace, by_user: bool, settings: dict[str, object]) -> str:
        """Says what the script did before an import that the import would miss if done earlier.

        A library that imports more of itself on first use cannot know when that will be, and so
        is taken to depend on nothing but code and variables.
        """
        if self._patched or (by_user and self._changed):
            return self._patched or self._changed
        if shared := imported.draws & self._seeded:
            return f"seeds the generator of {min(shared)}"
        if by_user and (shared := imported.handlers & self._handled):
            return f"sets {min(shared)}"
        for what, value in settings.items():
            matters = by_user and (what != "logging" or imported.uses_logging)
            if matters and value != self._settings[what]:
                return f"changes {what}"
        for folder in self._added:
            for entry in origins.listing(folder):
                name, _, suffix = entry.partition(".")
                package = os.path.join(folder, entry, "__init__.py")
                if name in imported.sought and (
                    suffix.endswith(("py", "so")) or os.path.exists(package)
                ):
                    return f"has its own {name}"
        return ""


def _is_cached(key: object, value: object) -> bool:
    """Reports whether a new attribute is one that Python or a lazy module adds by itself."""
    if issubclass(type(value), _MODULE) or str(key).startswith("__"):
        return True
    return callable(value) and not _is_users(value)


def _is_users(value: object) -> bool:
    return origins.of_module(str(getattr(value, "__module__", ""))) == origins.USER
