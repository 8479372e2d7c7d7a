"""What the benchmarks share."""

import os
import subprocess
import sys
import time

import jax
import numpy as np
import pandas as pd
from scipy import sparse

import tagtopics as tt
from tagtopics.samplers.engine import chain

CORES, REPEATS = os.cpu_count(), 3


def say(what, **figures):
    shown = "  ".join(f"{name.replace('_', ' ')} {value:.5g}" for name, value in figures.items())
    print(f"{what:58} {shown}", flush=True)


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def sweep_times(sampler, flags):
    rng, times = np.random.default_rng(0), []
    for state in chain.sweeps(sampler, sampler.init(rng), rng, [True, *flags]):  # the first compiles
        jax.block_until_ready(state)
        times.append(time.perf_counter())
    return np.diff(times)


# A child's peak memory starts at its parent's, so the command is the child of a small process.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def command(folder, *arguments):
    """The seconds and peak megabytes of a whole `tagtopics` process, with its cache in `folder`."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "TQDM_DISABLE": "1"}
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "tagtopics", *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def corel(data):
    words = np.load(data / "corel5k/dense_sift_words.npy").astype(np.int32)
    images = np.arange(len(words)).repeat(words.shape[1])
    table = pd.concat([pd.read_csv(data / f"corel5k/{part}.csv", keep_default_na=False) for part in ("train", "test")])
    return tt.Corpus(sparse.csr_array((np.ones(words.size), (images, words.ravel()))), table.tags.str.split(";"))


def enlarged(corpus, n_images, n_words):
    """Each new image has a random image's tags, and `n_words` words drawn from that image's."""
    rng, words = np.random.default_rng(0), corpus.counts.indices.repeat(corpus.counts.data)
    parents, first = rng.integers(len(corpus), size=n_images), np.cumsum(corpus.lengths) - corpus.lengths

    def block(rows):
        drawn = words[first[rows, None] + rng.integers(corpus.lengths[rows, None], size=(len(rows), n_words))].ravel()
        cells = np.arange(len(rows), dtype=np.int32).repeat(n_words), drawn
        return sparse.csr_array((np.ones_like(drawn), cells), (len(rows), corpus.n_words))

    counts = sparse.vstack(list(map(block, np.array_split(parents, n_images // 10_000 + 1))), "csr")
    return tt.Corpus(counts, [corpus.tags[i] for i in parents], codebook=corpus.codebook)
