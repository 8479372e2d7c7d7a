"""The `tagtopics` command. Each command imports what it needs when it runs, so that `--help` is immediate."""

import logging
import os
import sys

import typer

from ..errors import InputError, printable
from . import building, checking, demo, experimenting, querying

app = typer.Typer(
    help="Topic models of tagged photos: annotate, refine tags, search and recognise.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    building.extract,
    building.train,
    building.add,
    querying.annotate,
    querying.refine,
    querying.search,
    querying.recognize,
    querying.evaluate,
    checking.validate,
    experimenting.experiment,
    querying.report,
):
    app.command()(command)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, record.getMessage().split("\n")))


def _cache_compilations() -> None:
    """Through the environment, which JAX reads if a command imports it. The library itself changes no setting."""
    from platformdirs import user_cache_path

    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("tagtopics") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def main() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("tagtopics")
    handler.setFormatter(_Printable())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    _cache_compilations()
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        if isinstance(error, OSError) and error.filename:
            error = InputError(f"{error.filename}: {error.strerror}.")
        log.error("Error: %s", str(error) or "out of memory.")
        sys.exit(2)
