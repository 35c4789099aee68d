"""Tells the user's own code, which never runs ahead of time, from libraries and from Python's."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, MutableMapping
    from importlib.machinery import ModuleSpec
    from types import CodeType, FrameType
    from typing import Any

USER, LIBRARY, PYTHON = "user", "library", "python"

_bootstrap: Any = sys.modules["_frozen_importlib"]
_STANDARD = os.path.dirname(os.__file__) + "/"
_HOOK = os.path.dirname(os.path.dirname(__file__)) + "/"
_SITES = ("/site-packages", "/dist-packages")


def read(path: str) -> bytes:
    """Returns what is in a file, or nothing if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def listing(folder: str) -> list[str]:
    """Returns the names in a folder, or none if it cannot be read."""
    try:
        return os.listdir(folder or ".")
    except OSError:
        return []


def command_line() -> list[str]:
    """Returns the interpreter's own arguments."""
    return os.fsdecode(read("/proc/self/cmdline")).split("\0")[:-1]


def set_variables(environ: MutableMapping[str, str], values: Mapping[str, str | None]) -> None:
    """Sets each variable, or unsets it if its value is None."""
    for name, value in values.items():
        if value is None:
            environ.pop(name, None)
        else:
            environ[name] = value


def changed_variables(before: dict[str, str]) -> set[str]:
    """Names the variables that were set, changed or unset since a copy was made of them all."""
    return {name for name, _ in os.environ.items() ^ before.items()}


def _own_packages() -> set[str]:
    """Lists what is the user's although it is installed: the program, and what pip built here."""
    own = set()
    if sys.argv[0] == "-m":
        module = command_line()[-len(sys.argv)]
        own.add((module.partition("m")[2] if module[0] == "-" else module).partition(".")[0])
    elif os.path.dirname(os.path.abspath(sys.argv[0])) == os.path.dirname(sys.executable):
        for line in os.fsdecode(read(sys.argv[0])).splitlines():  # a package's console script
            if line.startswith("from "):
                own.add(line.split()[1].partition(".")[0])
    for site in filter(lambda entry: entry.endswith(_SITES), sys.path):
        for info in (f"{site}/{name}" for name in listing(site) if name.endswith(".dist-info")):
            by_conda = read(f"{info}/INSTALLER").startswith(b"conda")
            if not by_conda and b'"dir_info"' in read(f"{info}/direct_url.json"):
                for line in os.fsdecode(read(f"{info}/RECORD")).splitlines():
                    own.add(line.partition("/")[0].partition(".")[0])
    return own


_OWN = _own_packages()


def of_file(path: str) -> str:
    """Says whose a file is."""
    for site in _SITES:
        _, installed, rest = path.rpartition(site + "/")
        if installed:
            return USER if rest.partition("/")[0].partition(".")[0] in _OWN else LIBRARY
    if path.startswith((_STANDARD, _HOOK, "<frozen ")) or "/lib-dynload/" in path:
        return PYTHON
    return USER


def of_spec(spec: ModuleSpec) -> str:
    """Says whose a module is. One that has no file belongs to whoever has its package."""
    if spec.origin in ("built-in", "frozen"):
        return PYTHON
    place = (
        spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), "")
    )
    return of_file(place) if place else of_module(spec.name.partition(".")[0])


def of_module(name: str) -> str:
    """Says whose a loaded module is."""
    attributes = namespace(sys.modules.get(name))
    if place := attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), ""):
        return of_file(str(place))
    if name in sys.builtin_module_names:
        return PYTHON
    if "." in name:
        return of_module(name.partition(".")[0])
    return USER if name == "__main__" else LIBRARY


def namespace(holder: object) -> Any:
    """Returns the attributes of a module, class or object, without running any of its code."""
    try:
        base = type if issubclass(type(holder), type) else object
        return base.__getattribute__(holder, "__dict__")
    except Exception:
        return {}


def caller(unless: tuple[str, ...] = ()) -> FrameType | None:
    """Returns the innermost frame of the user's or a library's, unless some files come first."""
    frame: FrameType | None = sys._getframe()
    while frame and of_file(frame.f_code.co_filename) == PYTHON:
        frame = None if frame.f_code.co_filename.endswith(unless) else frame.f_back
    return frame


def literals(code: CodeType) -> Iterator[str]:
    """Yields the strings that are written out in some code."""
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from literals(constant)
        elif isinstance(constant, (str, tuple)):
            values = constant if isinstance(constant, tuple) else (constant,)
            yield from (value for value in values if isinstance(value, str))


def is_ours(thing: object) -> bool:
    """Reports whether a function or an object is the hook's own."""
    if type(thing) is type(is_ours):
        return bool(thing.__globals__.get("__package__") == __package__)
    return str(type(thing).__module__).startswith(str(__package__))


def hidden(function: Any) -> Any:
    """Makes a function's frames pass for importlib's, which tracebacks and warnings leave out."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


def around_imports(begin: Callable[[ModuleSpec], tuple[bool, Any]]) -> Callable[[], None]:
    """Calls begin before each module is loaded, until the function that it returns is called.

    begin returns whether it has put the module in place itself, and anything to call afterwards
    with whether the module loaded.
    """
    load = _bootstrap._load_unlocked

    @hidden
    def _load_unlocked(spec: ModuleSpec) -> Any:
        ready, end = begin(spec)
        module = None
        try:
            module = sys.modules[spec.name] if ready else load(spec)
        finally:
            if end:
                end(module is not None)
        return module

    _bootstrap._load_unlocked = _load_unlocked
    return lambda: setattr(_bootstrap, "_load_unlocked", load)
