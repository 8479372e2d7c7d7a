# %% [markdown]
# # 7. Changing the model, and validating the change
#
# Suppose that one topic should be commoner than the rest in every image, to soak up words that turn up everywhere. We
# give topic 0 four times the prior weight. The change goes into the NumPyro function first, as that is the definition.
# It keeps the package's argument and site names, so that the checks can read it.

# %%
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import lax

from tagtopics.validation import SPECIFICATIONS, Custom, table, validate


def alphas(alpha, n_topics):
    return jnp.full(n_topics, alpha).at[0].multiply(4)


def lopsided_lda(*, n_images, n_words, n_topics, image_of_word, alpha, beta, words=None):
    with numpyro.plate("topics", n_topics):
        phi = numpyro.sample("phi_visual", dist.Dirichlet(jnp.full(n_words, beta)))
    with numpyro.plate("images", n_images):
        theta = numpyro.sample("theta", dist.Dirichlet(alphas(alpha, n_topics)))
    with numpyro.plate("visual words", len(image_of_word)):
        z = numpyro.sample("word_topics", dist.Categorical(jnp.asarray(theta)[image_of_word]))
        numpyro.sample("words", dist.Categorical(jnp.asarray(phi)[z]), obs=words)


changed = replace(SPECIFICATIONS["lda"], name="lopsided", function=lopsided_lda)


def check(sampler):
    results = validate(changed, sampler, checks=["enumeration", "geweke"])
    print(table(results)[["check", "statistic", "threshold", "verdict"]])
    return [result.passed for result in results]


# %% [markdown]
# ## See the checks fail first
#
# A check that cannot fail shows nothing. The package's sampler is for plain LDA, so it should now be caught.

# %%
assert not any(check(None))

# %% [markdown]
# ## Then change the sampler
#
# In lesson 3's derivation, $\alpha$ becomes $\alpha_t$, and nothing else moves.


# %%
@partial(jax.jit, static_argnames=["n_images", "n_words", "n_topics"])
def sweep(key, topics, image_of_word, words, n_images, n_words, n_topics, alpha, beta):
    def redraw(topics, i):
        others = jax.nn.one_hot(topics, n_topics).at[i].set(0)  # counted afresh: slow, and hard to get wrong
        n_t, n_vt = (image_of_word == image_of_word[i]) @ others, (words == words[i]) @ others
        weights = (n_t + alphas(alpha, n_topics)) * (n_vt + beta) / (others.sum(0) + n_words * beta)
        return topics.at[i].set(jax.random.categorical(jax.random.fold_in(key, i), jnp.log(weights))), None

    return lax.scan(redraw, topics, jnp.arange(len(words)))[0]


sampler = Custom(
    init=lambda key, p: {"word_topics": jax.random.randint(key, p["words"].shape, 0, p["n_topics"])},
    step=lambda key, state, p: {"word_topics": sweep(key, state["word_topics"], **p)},
)
assert all(check(sampler))

# %% [markdown]
# The two checks fail in different ways. `enumeration` is exact, but has only eight words. `geweke` has 120 images, and
# asks whether sweeps alternated with fresh data keep the distribution that the model simulates. Both take the model
# from the NumPyro function alone, so a slip in the derivation cannot hide in them.
#
# **Try:** give topic 0 a flatter prior over words too. Change the model, watch the checks fail, and mend the sampler.
