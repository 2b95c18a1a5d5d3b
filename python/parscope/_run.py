"""Reads a run through the command `parscope report`, so that every number is the one that the command prints.

A program that only annotates imports this too, so the modules that reading needs are imported where they are used.
"""
from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable


class Error(Exception):
    """There is no such run, table or column, or no `parscope` command. The text is the command's own."""


def _command() -> str:
    import shutil
    package = os.path.dirname(os.path.realpath(__file__))
    prefix, is_installed, _ = package.rpartition("/lib/parscope/python/")
    for command in (is_installed and f"{prefix}/bin/parscope", os.environ.get("PARSCOPE_COMMAND"), "parscope"):
        found = command and shutil.which(command)
        if found:
            return found
    raise Error("the command `parscope` was not found. Put its folder on PATH, or its path in PARSCOPE_COMMAND.")


def _option(name: str, value: Any) -> str:
    """`from_=2` is --from=2, and `ranks=range(2)` is --ranks=0,1."""
    is_list = hasattr(value, "__iter__") and not isinstance(value, str)
    return f"--{name.rstrip('_').replace('_', '-')}={','.join(map(str, value)) if is_list else value}"


class Run:
    """A run's folder. It is read anew for each question, so a running job's tables are up to date."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        if not os.path.isfile(os.path.join(self.path, "job")):
            raise Error(f"{self.path} is not a run of parscope")

    def table(self, name: str, *, by: str | None = None, ranks: int | str | Iterable[int] | None = None,
              **options: object) -> list[dict[str, Any]]:
        """The rows of a table. What was not measured is None.

        `by` is "rank", "thread", "node" or "module". The other options are those of `parscope report`, such as
        `sort`, `top`, `match`, `columns`, `from_` and `to`.
        """
        import json
        rows: list[dict[str, Any]] = json.loads(self._report(table=name, by=by, ranks=ranks, format="json", **options))
        return rows

    def frame(self, name: str, *, by: str | None = None, ranks: int | str | Iterable[int] | None = None,
              **options: object) -> Any:
        """The same as a `pandas.DataFrame`, which has its columns even where it has no rows."""
        import importlib
        pandas = importlib.import_module("pandas")
        if ranks is not None and not isinstance(ranks, str) and hasattr(ranks, "__iter__"):
            ranks = list(ranks)
        rows = self.table(name, by=by, ranks=ranks, **options)
        if rows:
            return pandas.DataFrame(rows)
        heading = self._report(table=name, by=by, ranks=ranks, format="csv", **options).partition("\n")[0]
        return pandas.DataFrame(columns=heading.strip().split(","))

    def tables(self) -> list[str]:
        """The names of the tables."""
        return [line.split()[0] for line in self._output("--list").splitlines()]

    def summary(self) -> str:
        """The screen that parscope prints when a job ends."""
        return self._report()

    __str__ = summary

    def __repr__(self) -> str:
        return f"parscope.open({self.path!r})"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self.summary())

    def _repr_html_(self) -> str:
        """The summary holds the program's texts, and the run may be someone else's."""
        import html
        # A notebook would set what lies between dollars as a formula.
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self.summary())}</pre>'

    def _report(self, **options: object) -> str:
        return self._output(self.path, *(_option(*option) for option in options.items() if option[1] is not None))

    @staticmethod
    def _output(*words: str) -> str:
        import subprocess
        import warnings
        result = subprocess.run([_command(), "report", *words], stdin=subprocess.DEVNULL, capture_output=True,
                                encoding="utf-8", errors="replace")
        said = result.stderr.strip()
        if result.returncode != 0:
            raise Error(said or f"parscope exited with {result.returncode}")
        # That the run is incomplete, or that a range of time was widened.
        if said:
            warnings.warn(said, stacklevel=4)
        return result.stdout


def open(path: str | os.PathLike[str]) -> Run:
    """A run, whether its job is running, finished or killed."""
    return Run(path)
