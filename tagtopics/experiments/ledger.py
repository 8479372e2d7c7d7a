"""An experiment's folder: one file for each finished run, so that a rerun does only what is missing."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from ..archive import replacing
from ..errors import InputError
from ..estimators.checkpoint import fingerprint
from ..figure import Figure
from ..io.text import guard
from ..parallel import n_threads
from ..progress import track

Row = dict[str, Any]  # JSON values
Rows = list[Row]
MARK = ".tagtopics-experiment"
EDITION = 4  # of what a run records, so that runs of an earlier one are not mixed in


def check_folder(folder: Path) -> None:
    if folder.exists() and not (folder / MARK).exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give a new or empty folder.")


def _record(path: Path, run: Callable[[], Rows]) -> None:
    text = json.dumps(run(), default=lambda value: value.tolist())
    with replacing(path) as file:
        file.write(text.encode())


class Ledger:
    """`job` is all that the runs depend on, apart from their names."""

    def __init__(self, folder: Path, *job: object) -> None:
        job = (*job, EDITION)
        check_folder(folder)
        self.folder, mark, self.tables = folder, folder / MARK, dict[str, pd.DataFrame]()
        if mark.exists() and mark.read_text() != fingerprint(*job):
            raise InputError(
                f"{folder} holds an experiment on other photos, words or settings, or by another version. "
                "Give a new folder."
            )
        (folder / "runs").mkdir(parents=True, exist_ok=True)
        mark.write_text(fingerprint(*job))

    def rows(self, runs: dict[str, Callable[[], Rows]], n_jobs: int | None = 1) -> pd.DataFrame:
        """The rows of all these runs. Those that are not on record are made, on `n_jobs` processes."""
        paths = {name: self.folder / "runs" / f"{name}.json" for name in runs}
        calls = [delayed(_record)(paths[name], run) for name, run in runs.items() if not paths[name].exists()]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped")  # joblib replaces one that compiling has made large
            list(track(Parallel(n_threads(n_jobs), return_as="generator_unordered")(calls), "Experiment", len(calls)))
        return pd.DataFrame([row for path in paths.values() for row in json.loads(path.read_text())])

    def table(self, name: str, rows: pd.DataFrame, *by: str) -> pd.DataFrame:
        """Write and return each measure's mean and standard deviation over the seeds."""
        by_seed = rows.groupby([*by, "seed"], sort=False).mean(numeric_only=True)
        table = by_seed.groupby(list(by), sort=False).agg(["mean", "std"]).stack(0, future_stack=True)
        self.tables[name] = table = table.dropna(subset="mean").rename_axis([*by, "measure"]).reset_index()
        shown = table.map(lambda cell: guard(cell) if isinstance(cell, str) else cell)
        shown.to_csv(self.folder / f"{name}.csv", index=False, float_format="%.5g")
        return table

    def curves(self, name: str, table: pd.DataFrame, x: str, line: str | None = None, log: bool = False) -> None:
        """Draw a panel for each of a table's measures."""
        panels = table.groupby("measure", sort=False)
        figure = Figure((4.6 * len(panels), 3.4), layout="constrained")
        for axes, (measure, rows) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for label, own in rows.groupby(line, sort=False) if line else [(None, rows)]:
                own = own.sort_values(x)
                axes.errorbar(own[x], own["mean"], own["std"].fillna(0), marker=".", capsize=2, label=label)
            axes.set(xlabel=x, ylabel=measure, xscale="log" if log else "linear")
        for text in axes.legend(frameon=False).get_texts() if line else ():
            text.set_parse_math(False)
        figure.savefig(self.folder / f"{name}.png")
