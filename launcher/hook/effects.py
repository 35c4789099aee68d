"""Takes back what an import did to the process, so that it can happen when the script imports."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import warnings
from functools import partial
from types import ModuleType
from typing import Any, Callable

from . import origins
from .loggers import Loggers

_ABSENT: Any = object()


def _lists() -> list[list[Any]]:
    return [sys.path, sys.meta_path, sys.path_hooks, warnings.filters]  # type: ignore[list-item]


def _assign(holder: Any, name: str, value: Any) -> None:
    if issubclass(type(holder), type) and value is _ABSENT:
        type.__delattr__(holder, name)
    elif issubclass(type(holder), type):
        type.__setattr__(holder, name, value)
    else:
        _put(origins.namespace(holder), name, value)


def _put(mapping: Any, name: str, value: Any) -> None:
    if value is _ABSENT:
        mapping.pop(name, None)
    else:
        mapping[name] = value


def _place(items: list[Any], item: Any, index: int | None) -> None:
    if item in items:
        items.remove(item)
    if index is not None:
        items.insert(index, item)
    warnings._filters_mutated()  # type: ignore[attr-defined]


class Effects:
    """What happens between its making and `end`. Output and exit handlers are held back."""

    def __init__(self) -> None:
        """Notes how things stand."""
        self._undo: list[Callable[[], object]] = []
        self._redo: list[Callable[[], object]] = []
        self._holding = True
        self._attributes: dict[int, tuple[Any, dict[str, Any]]] = {}
        for module in list(sys.modules.values()):
            self.watch(module)
        self._lists = [items[:] for items in _lists()]
        self._environ = dict(os.environ)
        self._handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        self._depth = sys.getrecursionlimit()
        self._loggers = Loggers()

        self._register, self._show = atexit.register, warnings.showwarning
        atexit.register, warnings.showwarning = self._hold_handler, self._hold_warning
        for stream in ("stdout", "stderr"):
            vars(getattr(sys, stream))["write"] = partial(self._hold_text, stream)

    def watch(self, module: object) -> None:
        """Notes how a module and its classes stand, any of which the import may patch."""
        classes = [v for v in origins.namespace(module).values() if issubclass(type(v), type)]
        for holder in (module, *classes):
            if id(holder) not in self._attributes:
                self._attributes[id(holder)] = (holder, dict(origins.namespace(holder)))

    def _hold_handler(self, handler: Any, /, *args: Any, **keywords: Any) -> Any:
        register = partial(self._register, handler, *args, **keywords)
        frame = sys._getframe(1)
        if self._holding and origins.of_file(frame.f_code.co_filename) != origins.PYTHON:
            self._redo.append(register)
        else:
            register()
        return handler

    def _hold_warning(self, *warning: Any, **keywords: Any) -> None:
        if self._holding:
            self._redo.append(partial(warnings.warn_explicit, *warning[:4]))
        else:
            self._show(*warning, **keywords)

    def _hold_text(self, stream: str, text: str) -> int:
        if self._holding:
            self._redo.append(partial(self._hold_text, stream, text))
        else:
            getattr(sys, stream).write(text)
        return len(text)

    def _note(self, change: Callable[[Any], object], old: Any, new: Any) -> None:
        self._undo.append(partial(change, old))
        self._redo.append(partial(change, new))

    def end(self, modules: dict[str, ModuleType]) -> None:
        """Finds what has changed. modules are the new ones that are to be hidden."""
        self._holding = False
        atexit.register = self._register
        if warnings.showwarning == self._hold_warning:
            warnings.showwarning = self._show
        for stream in (sys.__stdout__, sys.__stderr__):
            vars(stream).pop("write", None)
        held, self._redo = self._redo, []

        for name, module in modules.items():
            self._note(partial(_put, sys.modules, name), _ABSENT, module)
        own = {id(module) for module in modules.values()}
        for holder, before in self._attributes.values():
            for name, new in list(origins.namespace(holder).items()):
                old = before.get(name, _ABSENT)
                # Data stays as it is: a counter that was put back would give a number twice.
                if new is not old and (callable(old) or (old is _ABSENT and id(new) in own)):
                    self._note(partial(_assign, holder, name), old, new)
        for items, earlier in zip(_lists(), self._lists):
            for index, item in enumerate(items):
                if item not in earlier:
                    last = any(other in earlier for other in items[:index])
                    self._note(partial(_place, items, item), None, sys.maxsize if last else index)
        for name in origins.changed_variables(self._environ):
            self._note(
                partial(_put, os.environ, name),
                self._environ.get(name, _ABSENT),
                os.environ.get(name, _ABSENT),
            )
        for number, handler in self._handlers.items():
            if handler is not None and signal.getsignal(number) not in (handler, None):
                self._note(partial(signal.signal, number), handler, signal.getsignal(number))
        if sys.getrecursionlimit() != self._depth:
            self._note(sys.setrecursionlimit, self._depth, sys.getrecursionlimit())
        self._loggers.end()
        self._undo.append(self._loggers.undo)
        self._redo += [self._loggers.redo, *held]
        del self._attributes

    def undo(self) -> None:
        """Puts the process back as it was."""
        for change in reversed(self._undo):
            change()

    def redo(self) -> None:
        """Makes it all happen, now."""
        for change in self._redo:
            change()
