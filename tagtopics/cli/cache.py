"""The command line's cache of compiled samplers, kept whole and within bounds."""

import atexit
import os
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TextIO

MAX_BYTES = 200 << 20
MAX_ENTRIES = 5000
UNREADABLE = r"Error reading persistent compilation cache entry for '([\w.-]+)'"  # JAX's warning


def cache_compilations() -> None:
    """Through the environment, which JAX reads if a command imports it. A folder of the user's own is left alone."""
    from platformdirs import user_cache_path

    folder = user_cache_path("tagtopics") / "jax"
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder)) == str(folder):
        _replace_damaged_entries(folder)
        atexit.register(lambda: trim(folder) if "jax" in sys.modules else None)


def trim(folder: Path) -> None:
    """Remove the entries used longest ago, until the rest are within the limits.

    JAX has a limit of its own, but with it every write reads the time stamp of every entry.
    """
    with suppress(OSError):  # another process is trimming too
        entries = [(path, path.stat()) for path in folder.glob("*-cache")]
        entries.sort(key=lambda entry: max(entry[1].st_atime, entry[1].st_mtime), reverse=True)
        total = 0
        for rank, (path, status) in enumerate(entries):
            total += status.st_size
            if total > MAX_BYTES or rank >= MAX_ENTRIES:
                path.unlink(missing_ok=True)


def _replace_damaged_entries(folder: Path) -> None:
    """JAX warns of an entry that it cannot read and compiles again, but saves the result only if the entry is gone."""
    show_others = warnings.showwarning

    def show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if damaged := re.match(UNREADABLE, str(message)):
            with suppress(OSError):
                for path in folder.glob(f"{damaged[1]}-*-cache"):  # it names the function, but not which entry
                    path.unlink(missing_ok=True)
        else:
            show_others(message, category, filename, lineno, file, line)

    warnings.showwarning = show
    warnings.filterwarnings("always", UNREADABLE)
