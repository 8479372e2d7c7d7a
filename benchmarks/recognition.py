"""Recognition on MIRFLICKR: the RTMs against SVMs on the same words and tags.

    python benchmarks/recognition.py SOURCE RESULTS.jsonl [REPEATS]

SOURCE is the table of photos, or a corpus extracted from it. A rerun goes on from the tasks in RESULTS.jsonl.
A task is one category: up to 500 positives and as many negatives, half labelled; AP is taken on the other half.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import tagtopics as tt
from tagtopics.features.links import frequent_tags

TUNING = "animals", "flower", "people", "sky", "transport", "water", "night", "indoor"
COSTS = 0.03, 0.1, 0.3, 1, 3
GRIDS = {  # the words' kernel, the tags' kernel and its weight, and C
    "SVM, words": list(product(("linear", "rbf"), ("unit",), (0,), COSTS)),
    "SVM, tags": list(product((None,), ("unit", "raw"), (1,), COSTS)),
    "SVM, words and tags": list(product(("linear", "rbf"), ("unit", "raw"), (0.1, 0.2, 0.5, 1), COSTS)),
}


def split(signs, seed):
    rng = np.random.default_rng(seed)
    both = [rng.permutation(np.flatnonzero(signs == sign)) for sign in (1, -1)]
    n = min(500, *map(len, both))
    return np.concatenate([own[: n // 2] for own in both]), np.concatenate([own[n // 2 : n] for own in both])


def task(corpus, signs, seed):
    """The task's corpus with half of its labels hidden, the true labels, and how many are shown."""
    labelled, hidden = split(signs, seed)
    rows = np.concatenate([labelled, hidden])
    labels = [["it"] if sign > 0 else [] for sign in signs[labelled]] + [None] * len(hidden)
    return corpus[rows].replace(labels=labels), signs[rows], len(labelled)


def svm_scores(corpus, truth, n, settings):
    roots = np.sqrt(normalize(corpus.counts.toarray(), "l1"))
    tags, linear = corpus.tag_counts().toarray().astype(float), roots @ roots.T
    words = {None: 0, "linear": linear, "rbf": np.exp((linear - 1) / (1 - linear).mean())}
    texts = {"raw": tags @ tags.T, "unit": normalize(tags) @ normalize(tags).T}
    for word_kernel, tag_kernel, weight, cost in settings:
        kernel = words[word_kernel] + weight * texts[tag_kernel]
        svm = SVC(C=cost, kernel="precomputed").fit(kernel[:n, :n], truth[:n])
        yield average_precision_score(truth[n:], svm.decision_function(kernel[n:, :n]))


def tune(corpus, signs, repeats):
    """On tasks made of photos that no repeat of their category is scored on."""
    tasks = []
    for column in map(corpus.categories.index, TUNING):
        own = signs[:, column].copy()
        for repeat in range(repeats):
            own[split(signs[:, column], [repeat, column])[1]] = 0
        tasks.append(task(corpus, own, [99, column]))
    means = {name: np.mean([list(svm_scores(*own, grid)) for own in tasks], 0) for name, grid in GRIDS.items()}
    return {name: GRIDS[name][own.argmax()] for name, own in means.items()}


def run(name, repeat, corpus, truth, n, baselines):
    scores = dict(zip(baselines, svm_scores(corpus, truth, n, baselines.values()), strict=True))
    slda, srtm, ssrtm = (kind(n_jobs=1, random_state=repeat).fit(corpus) for kind in (tt.SLDA, tt.SRTM, tt.SSRTM))
    probabilities = {
        "sLDA": slda.transduction_[n:],
        "sLDA, Eq. 1": slda.paper_transduction_[n:],
        "s-RTM": srtm.predict_proba(corpus[n:]),
        "s-RTM, Eq. 1": srtm.predict_proba(corpus[n:], readout="paper"),
        "ss-RTM": ssrtm.transduction_[n:],
        "ss-RTM, Eq. 1": ssrtm.paper_transduction_[n:],
    }
    scores |= {method: average_precision_score(truth[n:], own[:, 0]) for method, own in probabilities.items()}
    return {"category": name, "repeat": repeat, **scores}


def main(source, results, repeats="3"):
    corpus, results, repeats = tt.read(source), Path(results), int(repeats)
    common = set(frequent_tags(corpus, 457))
    corpus = corpus.replace(tags=[[tag for tag in own if tag in common] for own in corpus.tags])
    signs = corpus.label_signs(corpus.categories)
    baselines = tune(corpus, signs, repeats)
    print("Frozen baselines:", baselines, flush=True)
    results.touch()
    done = {(row["category"], row["repeat"]) for row in map(json.loads, results.read_text().splitlines())}
    calls = (
        delayed(run)(name, repeat, *task(corpus, signs[:, column], [repeat, column]), baselines)
        for repeat, (column, name) in product(range(repeats), enumerate(corpus.categories))
        if (name, repeat) not in done
    )
    for row in Parallel(-1, return_as="generator_unordered")(calls):
        with results.open("a") as file:
            print(json.dumps(row), file=file)
    by_repeat = pd.read_json(results, lines=True).drop(columns="category").groupby("repeat").mean()
    print(by_repeat.agg(["mean", "std"]).T.round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
