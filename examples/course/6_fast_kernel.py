# %% [markdown]
# # 6. From the textbook scan to the fast kernel
#
# Lesson 3's sampler is right, and slow. We time it, and then remove its costs one at a time. The figures are for your
# machine, on one core.

# %%
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import tagtopics as tt
from tagtopics.samplers import collapsed_gibbs
from tagtopics.samplers.engine import drawing
from tagtopics.validation import FAULTS, table, validate

IMAGES, LENGTH, V, T, ALPHA, BETA = 1024, 200, 1000, 64, 0.2, 0.01
rng = np.random.default_rng(0)
words, topics = rng.integers(V, size=(IMAGES, LENGTH)), rng.integers(T, size=(IMAGES, LENGTH))
images = np.arange(IMAGES).repeat(LENGTH).reshape(IMAGES, LENGTH)


def report(name, sweep):
    sweep()  # compiles
    start = time.perf_counter()
    sweep()
    print(f"{name:44} {words.size / (time.perf_counter() - start) / 1e6:5.1f} million tokens a second")


def count(counts, image, word, topic, sign):
    return counts[0].at[image, topic].add(sign), counts[1].at[word, topic].add(sign), counts[2].at[topic].add(sign)


def scan(draw, lanes):
    """A sweep whose steps each redraw one token of `lanes` images."""

    def step(counts, tokens):
        image, word, old, uniforms = tokens
        by_image, by_word, total = counts = count(counts, image, word, old, -1)
        new = draw((by_image[image] + ALPHA) * (by_word[word] + BETA) / (total + V * BETA), uniforms)
        return count(counts, image, word, new, +1), new

    start = count((jnp.zeros((IMAGES, T)), jnp.zeros((V, T)), jnp.zeros(T)), images, words, topics, 1)
    steps = [table.reshape(-1, lanes, LENGTH).swapaxes(1, 2).reshape(-1, lanes) for table in (images, words, topics)]
    uniforms = 1 - rng.random((len(steps[0]), drawing.n_uniforms(T), lanes), np.float32)
    run = jax.jit(lambda *inputs: lax.scan(step, *inputs))
    return lambda: jax.block_until_ready(run(start, (*steps, uniforms)))


def by_cumsum(weights, uniforms):
    sums = weights.cumsum(1)
    return (sums < uniforms[0, :, None] * sums[:, -1:]).sum(1)


report("a token a step", scan(by_cumsum, 1))

# %% [markdown]
# ## Many tokens a step
#
# A step is a handful of tiny operations, and starting each costs more than running it. Tokens of different images
# share only the word counts, so a step can take one from each of many images.

# %%
report("a token from each of 32 images", scan(by_cumsum, 32))

# %% [markdown]
# ## A cheaper draw
#
# `cumsum` adds one number after another. Fold the weights into a grid 16 wide, and whole rows can be added at once:
# every column draws one of its rows, and then one of the 16 columns is drawn by their totals.


# %%
def by_folding(weights, uniforms):
    return drawing.draw(lambda: weights, weights.shape[1], uniforms).astype(int)


report("and a draw by folding", scan(by_folding, 32))

# %% [markdown]
# ## One native loop
#
# What remains is mostly the cost of going from one operation to the next. The package's driver has the compiler make
# the whole sweep a single function, in which no table is ever copied. `samplers/engine/compiler.py` shows how.

# %%
corpus = tt.Corpus([np.bincount(row, minlength=V) for row in words])
gibbs, key = collapsed_gibbs(tt.LDA(T), corpus), jax.random.key(0)
state = gibbs.init(key)
report("and one native loop", lambda: jax.block_until_ready(gibbs.step(key, state, warmup=True)))

# %% [markdown]
# ## The price
#
# A step's tokens do not see each other's new topics, so the last three samplers are not quite Gibbs samplers. The
# driver mends that by treating a step as a Metropolis-Hastings proposal, accepted on the ratio of what its tokens
# missed. If $a$ tokens before token $i$ in the step have its word and topic, and $b$ have its topic, it missed
#
# $$r_i = \frac{1 + a / (n_{vt} + \beta)}{1 + b / (n_{\cdot t} + V\beta)},$$
#
# and the step is accepted with the probability $\min(1, \prod_i r_i^{\text{new}} / r_i^{\text{old}})$.
# On a large corpus the error is too small to see. Where rare words meet in a step it is plain.

# %%
report("and the test that makes it exact", lambda: jax.block_until_ready(gibbs.step(key, state)))
results = [
    *validate(*FAULTS["batch correction dropped"], checks=["batches"]),
    *validate("lda", checks=["batches"]),
]
print(table(results).assign(test=["without", "with"])[["test", "statistic", "threshold", "verdict"]])
assert [result.passed for result in results] == [False, True]

# %% [markdown]
# ## Exercise
#
# How many steps does that test reject here? And does the scan go faster with 256 lanes?
#
# ### Solution

# %%
print(f"{1 - gibbs.step(key, state)[1].batch_acceptance:.1%} of the steps are rejected")
report("a token from each of 256 images", scan(by_cumsum, 256))
