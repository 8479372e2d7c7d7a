"""Validates the wide driver on JAX's default device, and times it beside the CPU's threads. It needs no data.

    make gpu-check

Without a GPU it runs on the CPU, with a small corpus, which shows only that the check itself works.
"""

import sys

import jax
import numpy as np
from timing import say, sweep_times, timed

import tagtopics as tt

N_TOPICS, N_WORDS, N_TAGS = 128, 2000, 300
CHECKS = ["conditionals", "enumeration"]  # the others run many more tiny chains, which a GPU is slow at


def simulate(n_images, length):
    rng = np.random.default_rng(0)
    theta = rng.dirichlet(np.full(N_TOPICS, 0.05), n_images)
    words, tags = (theta @ rng.dirichlet(np.full(size, 0.05), N_TOPICS) for size in (N_WORDS, N_TAGS))
    names = np.arange(N_TAGS).astype(str)
    return tt.Corpus(rng.multinomial(length, words), [names.repeat(row) for row in rng.multinomial(3, tags)])


def main():
    device = jax.devices()[0]
    print(f"JAX {jax.__version__} on {device.device_kind}")
    results = tt.validation.validate(tt.CTMB(driver="wide"), checks=CHECKS)
    print(tt.validation.table(results)[["check", "statistic", "threshold", "verdict"]])

    corpus = simulate(200, 50) if device.platform == "cpu" else simulate(20_000, 300)
    millions = corpus.lengths.sum() / 1e6
    for kind in tt.LDA, tt.CTMB:
        rates = {}
        for driver in "batched", "wide":
            model = kind(N_TOPICS, driver=driver)
            times = sweep_times(model.sampler(corpus, model.engine.training_plan(corpus, model.n_topics)), [True] * 5)
            rates[driver] = millions / np.median(times)
        say(f"M tokens/s, {kind.__name__}", **rates)
    for driver, n_sweeps in ("batched", 100), ("wide", 100), ("wide", 200):
        seconds, model = timed(lambda d=driver, n=n_sweeps: tt.LDA(N_TOPICS, driver=d, n_sweeps=n).fit(corpus))
        say(f"LDA.fit, {driver}, {n_sweeps} sweeps", seconds=seconds, log_joint=model.log_joint_[-1])
    return 0 if all(result.passed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
