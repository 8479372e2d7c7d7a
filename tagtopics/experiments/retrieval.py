"""The CTMB paper's experiments: Fig. 4, Tables III to V, and tag refinement."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame
from scipy import sparse

from ..corpus import Corpus
from ..errors import InputError
from ..estimators.correspondence import CTMB, CorrLDA
from ..estimators.tied import TiedLDA
from ..readouts.index import Index
from ..readouts.query import added_up, for_all
from . import reliability
from .em import MonteCarloEM
from .ledger import Ledger, Row, Rows
from .metrics import annotation_metrics, annotation_outcomes, calibration_error, image_map, mean_average_precision
from .neighbours import TagProp, Voting

PARTS = ("accuracy", "variants", "topics", "refinement")
TOPICS = 20, 50, 130, 300
BASELINES = {"neighbour voting": (Voting, (5, 10, 25, 50, 100, 200)), "TagProp": (TagProp, (20, 50, 200))}
COMBINATIONS: dict[str, Callable[[NDArray], NDArray]] = {"sum": added_up, "product": for_all}
RARITIES = 0, 0.1, 0.2, 0.3, 0.5
MAX_IMAGES = 50_000  # for the baselines, which compare every pair
MAX_QUERIES = 1000  # of several keywords
REMOVED, CORRUPTED = 0.3, 0.2  # the shares of tags taken away, and of photos given a false one
RECALL = 0.4  # of the false tags, at which the surest doubts are scored
READOUTS = {"best": "default", "paper": "as printed"}

Tagging = TiedLDA | CTMB | CorrLDA


def hold_out(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Nine tenths of the images, and the rest."""
    aside = np.random.default_rng(0).permutation(len(corpus)) % 10 == 0
    return corpus[~aside], corpus[aside]


class Test:
    """Scores methods on held-out images, by the keywords that both they and the training images have."""

    def __init__(self, training: Corpus, unseen: Corpus) -> None:
        self.training, self.unseen = training, unseen
        truth, self.uses = unseen.tag_counts(training.tag_vocabulary).toarray() > 0, training.tag_counts().sum(0)
        self.shared = np.flatnonzero(truth.any(0) & (self.uses > 0))
        if not len(self.shared):
            raise InputError("The training and the held-out photos share no tag, so there is nothing to score.")
        self.truth = truth[:, self.shared]
        sets = sorted(
            {some for own in self.truth for n in (2, 3) for some in combinations(np.flatnonzero(own)[:12], n)}
        )
        self.queries = [list(some) for some in sets[:: len(sets) // MAX_QUERIES + 1]]

    def several(self, scores: NDArray, combination: str) -> float:
        """MAP for two or three keywords that some image has together. A relevant image has them all."""
        truth = np.array([self.truth[:, query].all(1) for query in self.queries])
        found = np.array([COMBINATIONS[combination](scores[:, self.shared[query]]) for query in self.queries])
        return mean_average_precision(truth, found) if self.queries else np.nan

    def keywords(self, scores: NDArray, annotation: NDArray, combination: str) -> dict[str, float]:
        one = mean_average_precision(self.truth.T, scores[:, self.shared].T)
        maps = {"keyword_map": one, "keywords_map": self.several(scores, combination)}
        return annotation_metrics(self.truth, annotation[:, self.shared]) | maps

    def images(self, training: Index, unseen: Index, readout: str) -> dict[str, float]:
        """Images that share a category are relevant; or a tag, if there are no categories."""
        pair = self.unseen, self.training
        if categories := self.training.categories:
            marks = [corpus.label_signs(categories) > 0 for corpus in pair]
        else:
            marks = [corpus.tag_counts(self.training.tag_vocabulary).toarray() > 0 for corpus in pair]
        return {f"image_map_mu_{mu}": image_map(training, unseen, marks[0], marks[1], mu, readout) for mu in (1, 0.5)}

    def model(self, method: str, model: Tagging, seed: int) -> Rows:
        model.fit(self.training).index(self.unseen, use_tags=False)  # compiles
        start, index = time.process_time(), model.index(self.unseen, use_tags=False)
        cost = {"core_ms_an_image": 1000 * (time.process_time() - start) / len(self.unseen)}
        cost |= {"log_joint": model.log_joint_[-1], "held_out": model.score(self.unseen)}
        trace = {"trace": np.column_stack([model.sweeps_, model.log_likelihood_]), "topics": len(model.components_)}

        def row(readout: str) -> Row:
            scores, annotation = (own(slice(None), readout) for own in (index.tag_scores, index.annotation_scores))
            measures = self.keywords(scores, annotation, "sum" if readout == "paper" else "product")
            names = {"method": method, "readout": READOUTS[readout], "seed": seed}
            answers = reliability.recorded(*annotation_outcomes(model.collection, index, self.unseen, readout))
            measures["doubts_of_given_tags"] = (model.refine(readout=readout).action == "doubt").sum()
            return names | measures | self.images(model.index(), index, readout) | answers | cost | trace

        return list(map(row, READOUTS if len(model.components_) > 1 else ["best"]))

    def baseline(self, method: str, blank: Tagging) -> Rows:
        """It gets the default read-out's care: settings and a weight on rare tags chosen on held-out training images.

        Its image queries are scored as the default's are, with its neighbours' votes and without topics.
        """
        kind, sizes = BASELINES[method]
        tuning, tried = Test(*hold_out(self.training)), {}
        tuned = {k: (own := kind(k).fit(tuning.training)).scores(own.votes(tuning.unseen)) for k in sizes}
        for k, scores in tuned.items():
            keyword_map = mean_average_precision(tuning.truth.T, scores[:, tuning.shared].T)
            for power in RARITIES:
                weighted = (scores / tuning.uses.clip(1) ** power)[:, tuning.shared]
                tried[k, power] = annotation_metrics(tuning.truth, weighted)["f1"] + keyword_map
        k, power = max(tried, key=tried.__getitem__)
        combination = max(COMBINATIONS, key=partial(tuning.several, tuned[k]))

        fitted = kind(k).fit(self.training)
        start, scores = time.process_time(), fitted.scores(votes := fitted.votes(self.unseen))
        cost = {"core_ms_an_image": 1000 * (time.process_time() - start) / len(self.unseen)}
        indexes = blank.fit(self.training).index(), blank.index(self.unseen, use_tags=False)
        both = zip(indexes, (fitted.votes(self.training, training=True), votes), strict=True)
        known, unseen = (replace(index, regressed=sparse.csr_array(own, dtype=np.float32)) for index, own in both)
        measures = self.keywords(scores, scores / self.uses.clip(1) ** power, combination)
        names = {"method": method, "readout": f"k {k}, rarity {power}, {combination}", "seed": 0}
        return [names | measures | self.images(known, unseen, "best") | cost]


def refinement(corpus: Corpus, removed: float, method: str, model: Tagging, seed: int) -> Rows:
    """Add false tags and take away a share of the true ones, train on the result, and see what `refine` finds."""
    rng, every = np.random.default_rng(seed), np.array([tag for own in corpus.tags for tag in own])
    false = rng.choice(every, (len(corpus), 1))[:, 0].tolist()
    tags = [
        [tag for tag in own if rng.random() >= removed] + [other] * (other not in own and rng.random() < CORRUPTED)
        for own, other in zip(corpus.tags, false, strict=True)
    ]
    true, given = ({(str(i), tag) for i, own in enumerate(lists) for tag in own} for lists in (corpus.tags, tags))
    wanted = {"add": true - given, "doubt": given - true}
    model.fit(corpus.replace(tags=tags, names=None))

    def row(readout: str) -> Row:
        def listed(table: DataFrame, action: str) -> tuple[NDArray, NDArray]:
            """The scores of one kind of suggestion, the surest first, and whether each is right."""
            rows = table[table.action == action].sort_values("score", ascending=False, kind="stable")
            right = [pair in wanted[action] for pair in zip(rows.image, rows.tag, strict=True)]
            return rows.score.to_numpy(), np.array(right, bool)

        table, measures = model.refine(readout=readout), {}
        for action in wanted if removed else ["doubt"]:
            _, right = listed(table, action)
            measures[f"{action}_precision"] = right.sum() / max(len(right), 1)
            measures[f"{action}_recall"] = right.sum() / max(len(wanted[action]), 1)
        if removed:
            measures["add_calibration_error"] = calibration_error(*listed(table, "add"))
        found = listed(model.refine(readout=readout, doubt=0), "doubt")[1].cumsum()
        enough = np.flatnonzero(found >= RECALL * len(wanted["doubt"]))
        measures[f"doubt_precision_at_recall_{RECALL}"] = found[enough[0]] / (enough[0] + 1) if len(enough) else np.nan
        names = {
            "tags": "thinned" if removed else "whole",
            "method": method,
            "readout": READOUTS[readout],
            "seed": seed,
        }
        return names | measures | reliability.recorded(*listed(table, "doubt"))

    return list(map(row, READOUTS if len(model.components_) > 1 else ["best"]))


def run(ledger: Ledger, training: Corpus, unseen: Corpus, model: CTMB, n_seeds: int, parts: Sequence[str]) -> None:
    """Runs take turns, as each fit uses every core."""
    if "accuracy" in parts and len(training) > MAX_IMAGES:
        raise InputError(
            f"The baselines take at most {MAX_IMAGES:,} photos. Give fewer, or leave out accuracy (--only)."
        )
    test, settings = Test(training, unseen), model.get_params()
    blank = CorrLDA(1, n_sweeps=1, n_jobs=model.n_jobs)  # with one topic, the default read-out has only the words
    tied = TiedLDA(n_jobs=model.n_jobs)
    variants: dict[str, Tagging] = {
        "CorrLDA": CorrLDA(**{name: settings[name] for name in blank.get_params()}),
        "CTMB, Eqs. 2 and 3 as printed": replace(model, conditional="paper"),
        "CTMB, Algorithm 1": MonteCarloEM(**settings),
    }

    def over_seeds(function: Callable[..., Rows], models: dict[str, Tagging], label: str = "") -> dict:
        seeded = (
            (name, replace(own, random_state=seed), seed) for seed in range(n_seeds) for name, own in models.items()
        )
        return {f"{label}{name}, seed {seed}": partial(function, name, own, seed) for name, own, seed in seeded}

    runs = over_seeds(test.model, {"CTMB": model} | (variants if "variants" in parts else {}))
    if "accuracy" in parts:
        runs |= over_seeds(test.model, {"TiedLDA": tied})
        runs["no topics"] = partial(test.model, "no topics", blank, 0)
        runs |= {name: partial(test.baseline, name, blank) for name in BASELINES}
    if {"accuracy", "variants"}.intersection(parts):
        rows = ledger.rows(runs)
        ledger.table("accuracy", rows.drop(columns="topics"), "method", "readout")
        reliability.write(
            ledger, "reliability", rows[rows.method.isin(["TiedLDA", "CTMB", "no topics"])], "method", "readout"
        )
        traces = rows[(rows.readout == "as printed") & (rows.method != "TiedLDA")][["method", "seed", "trace"]].explode(
            "trace"
        )
        traces = traces.assign(sweep=[own[0] for own in traces.trace], log_likelihood=[own[1] for own in traces.trace])
        ledger.curves("sweeps", ledger.table("sweeps", traces, "method", "sweep"), "sweep", "method")
    if "topics" in parts:
        sizes: dict[str, Tagging] = {
            "CTMB" + f", {n} topics" * (n != model.n_topics): replace(model, n_topics=n) for n in TOPICS
        }
        rows = ledger.rows(over_seeds(test.model, sizes)).query("readout == 'default'")
        rows = rows.assign(log_likelihood=[own[-1][1] for own in rows.trace])
        table = ledger.table("topics", rows[["topics", "seed", "log_likelihood", "held_out", "f1"]], "topics")
        ledger.curves("topics", table, "topics")
    if "refinement" in parts:
        refiners: dict[str, Tagging] = {"TiedLDA": tied, "CTMB": model, "no topics": blank}
        runs = {}
        for removed in 0, REMOVED:
            runs |= over_seeds(partial(refinement, training, removed), refiners, f"refinement less {removed}, ")
        ledger.table("refinement", rows := ledger.rows(runs), "tags", "method", "readout")
        reliability.write(ledger, "reliability-of-doubts", rows[rows.readout == "default"], "tags", "method")
