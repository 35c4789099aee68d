"""Keeps a library's loggers out of sight until the script imports it, or names them.

Otherwise `dictConfig` would disable them, as it does all the loggers that it finds.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logging import Logger, Manager

_hidden: dict[str, Any] = {}


def _settings() -> dict[Any, dict[str, object]]:
    logging = sys.modules.get("logging")
    return {
        logger: {"level": logger.level, "propagate": logger.propagate}
        for logger in (list(logging.root.manager.loggerDict.values()) if logging else ())
        if isinstance(logger, logging.Logger)  # type: ignore[union-attr]
    }


def _show(manager: Manager, name: str) -> None:
    """Puts back a logger and its ancestors."""
    while name:
        if logger := _hidden.pop(name, None):
            manager.loggerDict[name] = logger
            vars(logger)["_cache"].clear()  # an ancestor's level may have changed meanwhile
        name = name.rpartition(".")[0]
    if not _hidden:
        vars(manager).pop("getLogger", None)


def _hide(manager: Manager, name: str) -> None:
    def get(name: str) -> Logger:
        if isinstance(name, str):
            _show(manager, name)
        return type(manager).getLogger(manager, name)

    if logger := manager.loggerDict.pop(name, None):
        _hidden[name] = logger
        vars(manager).setdefault("getLogger", get)


class Loggers:
    """Those that are made or set up between its making and `end`."""

    def __init__(self) -> None:
        """Notes how they stand."""
        self._before = _settings()
        self._made: list[Any] = []
        self._changes: list[tuple[Any, str, object]] = []

    def end(self) -> None:
        """Finds what has changed."""
        for logger, now in _settings().items():
            if logger not in self._before:
                self._made.append(logger)
            was = self._before.get(logger, {"level": 0, "propagate": True})
            self._changes += [(logger, key, now[key]) for key in now if now[key] != was[key]]

    def undo(self) -> None:
        """Hides the new ones."""
        for logger in self._made:
            _hide(logger.manager, logger.name)

    def redo(self) -> None:
        """Shows them, and lets the import's settings replace any that the script made earlier."""
        for logger in self._made:
            _show(logger.manager, logger.name)
        for logger, key, value in self._changes:
            setattr(logger, key, value)
        if self._changes:
            root = sys.modules["logging"].root
            root.setLevel(root.level)  # which makes every logger forget the level that it had
