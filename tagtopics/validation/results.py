"""What a check returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import stats

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Study(NamedTuple):
    """How hard to look."""

    rng: np.random.Generator
    effort: float  # multiplies the numbers of draws and replicates
    false_alarm: float  # the chance that one statistical check fails a correct sampler

    def times(self, number: int) -> int:
        return round(number * self.effort)


@dataclass
class Result:
    """A check passes if its statistic is no more than its threshold."""

    check: str
    measure: str  # what the statistic is
    statistic: float
    threshold: float
    note: str = ""
    p_value: float | None = None  # of a statistical check, allowing for the number of summaries tested
    picture: dict[str, Any] = field(default_factory=dict, repr=False)  # a function in `plots`, and its arguments
    model: str = ""

    @property
    def passed(self) -> bool:
        return bool(self.statistic <= self.threshold)

    @property
    def verdict(self) -> str:
        return "pass" if self.passed else "FAIL"

    def row(self) -> dict[str, Any]:
        names = "model", "check", "measure", "statistic", "threshold", "verdict", "p_value", "note"
        return {name: getattr(self, name) for name in names}

    def plot(self) -> "Figure":
        from .plots import figure

        return figure(self)

    def _repr_html_(self) -> str:
        return table([self]).to_html(index=False, border=0)


def from_scores(check: str, scores: dict[str, float], false_alarm: float, note: str = "", **picture: Any) -> Result:
    """Judge z-scores together, with Bonferroni's correction."""
    worst = max(scores, key=lambda name: np.nan_to_num(abs(scores[name]), nan=np.inf))
    threshold = float(stats.norm.isf(false_alarm / 2 / len(scores)))
    p_value = float(min(2 * stats.norm.sf(abs(scores[worst])) * len(scores), 1))
    picture = picture or {"kind": "scores", "values": scores, "limit": threshold}
    note = f"largest: {worst}" + f"; {note}" * bool(note)
    return Result(check, "|z|", abs(scores[worst]), threshold, note, p_value, picture)


def table(results: Iterable[Result]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame([result.row() for result in results])
