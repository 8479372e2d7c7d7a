"""The RTM paper's experiments: Table 3, AP by category, and Figs. 5 and 6; and learning from few labels."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pandas import DataFrame

from ..corpus import Corpus
from ..errors import InputError, suggestion
from ..estimators.base import Estimator
from ..estimators.correspondence import LDA
from ..estimators.recognising import Recognises
from ..estimators.relational import RTM, SLDA, SRTM, SSRTM
from ..figure import Figure
from ..spelling import fold
from . import few, reliability, svm
from .ledger import Ledger, Row, Rows
from .tasks import LEAST, Task

PARTS = ("table", "links", "omega", "few")
LINK_PERCENTAGES = 1, 2, 5, 10, 20  # of the other images, that each image picks
LINKS_OMEGA = 100
OMEGAS = 0.3, 3, 30, 100, 300, 1000


def _like[Model: Estimator](kind: type[Model], model: SSRTM, **changes: object) -> Model:
    shared = {name: value for name, value in model.get_params().items() if name in kind().get_params()}
    return kind().set_params(**shared | changes)


def table(task: Task, model: SSRTM) -> Rows:
    """RTM gets the omega that cross-validation chose for ss-RTM. With one topic, the default read-out has none."""
    scores, omega = svm.baselines(task.corpus, task.known), float(model.fit(task.corpus).omega_[0])
    lda, rtm = _like(LDA, model).fit(task.corpus), _like(RTM, model, omega=omega).fit(task.corpus)
    for method, shares in ("LDA+SVM", lda.theta_), ("RTM+SVM", rtm.zbar_):
        scores[method] = svm.tuned(svm.svm, svm.histogram_kernels(shares), task.known)
    blank = replace(model, n_topics=1, omega=0, n_sweeps=1).fit(task.corpus).transduction_
    fits: dict[str, Recognises] = {
        "sLDA": _like(SLDA, model).fit(task.corpus),
        "s-RTM": _like(SRTM, model).fit(task.corpus),
        "ss-RTM": model,
    }
    rows = [{"method": method, "ap": task.ap(own)} for method, own in scores.items()]
    rows.append({"method": "no topics", "ap": task.ap(blank)} | task.answers(blank))
    return rows + [{"method": method} | task.both_read_outs(own, answers=True) for method, own in fits.items()]


def links(task: Task, model: SSRTM) -> Rows:
    def row(percentage: int) -> Row:
        own = replace(model, omega=LINKS_OMEGA, n_links=max(len(task.corpus) * percentage // 100, 2))
        replace(own, n_sweeps=1).fit(task.corpus)  # compiles
        start = time.process_time()
        measures = task.both_read_outs(own.fit(task.corpus))
        return {"percent_of_links": percentage} | measures | {"core_seconds": time.process_time() - start}

    return list(map(row, LINK_PERCENTAGES))


def omega(task: Task, model: SSRTM) -> Rows:
    return [{"omega": own} | task.both_read_outs(replace(model, omega=own).fit(task.corpus)) for own in OMEGAS]


def _named(part: Callable[[Task, SSRTM], Rows], task: Task, model: SSRTM, **names: object) -> Rows:
    return [names | row for row in part(task, model)]


def _by_category(table: DataFrame) -> Figure:
    """As the paper's Figs. 7 and 8."""
    means = (
        table.query("measure == 'ap'").pivot(index="category", columns="method", values="mean").sort_values("ss-RTM")
    )
    figure = Figure((8, 1.2 + 0.25 * len(means)), layout="constrained")
    axes = figure.subplots()
    for method, marker in zip(table.method.unique(), "1234+x|sDo", strict=True):
        axes.plot(means[method], range(len(means)), marker, label=method, fillstyle="none")
    axes.set_yticks(range(len(means)), means.index, parse_math=False)
    axes.set(xlabel="average precision")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def run(
    ledger: Ledger, corpus: Corpus, model: SSRTM, n_seeds: int, parts: Sequence[str], categories: Sequence[str] = ()
) -> None:
    """Tasks run side by side, a core each. By default `links` and `omega` take the first two categories."""
    signs, names = corpus.label_signs(corpus.categories) * (corpus.lengths > 0)[:, None], corpus.categories
    usable = {fold(names[c]): c for c, own in enumerate(signs.T) if min((own > 0).sum(), (own < 0).sum()) >= LEAST}
    for name in categories or [""] * (not usable):
        if fold(name) not in usable:
            raise InputError(
                f"No category {name!r} has {LEAST} photos in it and {LEAST} not in it.{suggestion(name, usable)}"
                if name
                else f"No category has {LEAST} photos in it and {LEAST} not in it."
            )
    columns = [usable[fold(name)] for name in categories] or list(usable.values())

    def rows(part: Callable[[Task, SSRTM], Rows], columns: list[int]) -> DataFrame:
        def one(column: int, seed: int) -> Callable[[], Rows]:
            task, own = Task.draw(corpus, signs[:, column], [seed, column]), replace(model, n_jobs=1, random_state=seed)
            return partial(_named, part, task, own, category=names[column], seed=seed)

        runs = {f"{part.__name__}, category {c}, seed {s}": one(c, s) for s in range(n_seeds) for c in columns}
        return ledger.rows(runs, model.n_jobs)

    if "table" in parts:
        ledger.table("table", found := rows(table, columns), "method")
        reliability.write(ledger, "reliability", found, "method")
        _by_category(ledger.table("categories", found, "category", "method")).savefig(ledger.folder / "categories.png")
    for part, x in (links, "percent_of_links"), (omega, "omega"):
        if (name := part.__name__) in parts:
            found = rows(part, columns if categories else columns[:2])
            ledger.curves(name, ledger.table(name, found, "category", x), x, "category", log=True)
    if "few" in parts and few.is_a_network_of_classes(corpus) and not categories:
        models = (replace(model, n_jobs=1, random_state=seed) for seed in range(n_seeds))
        runs: dict[str, Callable[[], Rows]] = {
            f"few in a network, seed {s}": partial(few.in_a_network, corpus, own) for s, own in enumerate(models)
        }
        few.write(ledger, ledger.rows(runs, model.n_jobs), "accuracy")
    elif "few" in parts:
        few.write(ledger, few.best_settings(rows(few.few_labels, columns)), "ap")
