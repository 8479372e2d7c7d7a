"""Full batches against small ones. The tiny corpus fills few lanes, so enumeration says nothing of the others."""

from functools import partial

import numpy as np

from .results import Result, Study, from_scores, worst_of
from .specifications import Latents, Problem, Specification
from .statistics import batch_means, two_sample
from .subjects import Schedule, Subject

N_IMAGES, LENGTH = 64, 4  # which fill every lane of every thread's turn
RARITY = 48  # how many words a step's 32 tokens are drawn from
# Most full batches are rejected here, so a draw is like the next 30. A shorter run would understate its own error.
DRAWS = {"small": 2000, "fit": 3000, "sample": 4000}
N_RUNS = 15
WARMUP = 200
LEAST_MOVED = 0.05  # of what small batches move. A chain that rejects every batch is exact, and useless


def _colliding_words() -> Problem:
    """A batch errs most where a rare word is in it twice. So each word is kept to the tokens that share a step.

    Those are the ones at the same place in every other image, on one thread or on two.
    """
    image, place = np.divmod(np.arange(N_IMAGES * LENGTH), LENGTH)
    step, part = 2 * place + image % 2, place % 2  # two threads split the vocabulary into even and odd words
    words = 2 * (step * RARITY + np.random.default_rng(0).integers(RARITY, size=len(step))) + part
    return {"words": words, "n_words": 4 * LENGTH * RARITY}


def batches(specification: Specification, subject: Subject, study: Study) -> Result | None:
    """Both must give the same posterior means, and the chains of full batches must move."""
    if not (small := subject.in_small_batches()):
        return None
    problem = specification.mild(
        specification.filled(N_IMAGES, LENGTH, LENGTH, hold_parameters=True) | _colliding_words()
    )

    def chain(subject: Subject, n_draws: int) -> tuple[Latents, float]:
        latents = subject.run(specification, problem, study.rng, Schedule(WARMUP, study.times(n_draws)))
        means = {
            name: batch_means(series.astype(float), N_RUNS)
            for name, series in specification.summaries(problem, latents).items()
        }
        return means, float(np.mean(np.diff(latents["word_topics"], axis=0) != 0))

    (reference, usually_moved), routes = chain(small, DRAWS["small"]), subject.routes()

    def judge(route: str, false_alarm: float) -> Result:
        means, moved = chain(routes[route], DRAWS[route])
        scores = {name: two_sample(means[name], reference[name]) for name in means}
        if moved < LEAST_MOVED * usually_moved:
            scores["a chain that stands still"] = np.inf
        return from_scores("batches", scores, false_alarm, f"{route} moves {moved:.0%} of the words in a sweep")

    return worst_of([partial(judge, route) for route in routes], study.false_alarm)
