# %% [markdown]
# # 8. A whole study
#
# We simulate a corpus, sample its posterior, ask whether the chains can be trusted, compare models, and check their
# predictions. As we made the data, we know what each step should find.
#
# ## Simulate
#
# In CTMB, word $i$ of image $d$ is from the background $\psi$, or with probability $\lambda_d$ from a topic. A tag
# takes the topic of one of the image's $N_{d1}$ foreground words, of which $n_{dt}$ are in topic $t$:
#
# $$p(v_{di} = v) = \lambda_d \sum_t \theta_{dt} \phi_{tv} + (1 - \lambda_d) \psi_v, \qquad
# p(w_{dj} = w) = \sum_t \frac{n_{dt}}{N_{d1}} \phi'_{tw}.$$

# %%
import arviz as az
import jax
import numpy as np
from numpyro.infer import Predictive

import tagtopics as tt
from tagtopics.validation import convergence, predictive

IMAGES, WORDS, TAGS, TOPICS = 100, 50, 12, 3
priors = {"alpha": 0.3, "beta_visual": 0.1, "beta_tag": 0.1}
background = {"beta_background": 1.0, "gamma": 2.0}
shape = {"image_of_word": np.arange(IMAGES).repeat(40), "image_of_tag": np.arange(IMAGES).repeat(3)}
shape |= {"n_images": IMAGES, "n_words": WORDS, "n_tags": TAGS, "n_topics": TOPICS}
simulate = jax.jit(lambda key: Predictive(tt.models.ctmb, num_samples=1)(key, **shape, **priors, **background))
truth = {name: np.asarray(values)[0] for name, values in simulate(jax.random.key(0)).items()}

counts = [np.bincount(words, minlength=WORDS) for words in truth["words"].reshape(IMAGES, -1)]
names = np.array([f"tag {tag}" for tag in range(TAGS)])
corpus = tt.Corpus(counts, names[truth["tags"].reshape(IMAGES, -1)], tag_vocabulary=names)
model = tt.CTMB(TOPICS, **priors, **background)

# %% [markdown]
# ## Sample, and diagnose
#
# $\hat R$ compares the spread within chains, $W$, with the variance of their means, $B$:
#
# $$\hat R \approx \sqrt{(W + B) / W}.$$
#
# It is 1 if the chains cannot be told apart. First we skip the warm-up, to see the diagnosis fail.

# %%
hasty = convergence(model.sample(corpus, draws=30, warmup=0))
print(f"No warm-up: R-hat {hasty.statistic:.2f}; {hasty.note}")

posterior = model.sample(corpus, draws=400, thin=5, keep=["theta", "topic_tags", "tag_probabilities"])
result = convergence(posterior)
print(f"With it: R-hat {result.statistic:.2f}; {result.note}")
figure = result.plot()
figure.savefig("traces.png")
figure

# %% [markdown]
# Each chain numbers the topics in its own way, and `sample` has given them one numbering. So ArviZ can summarise an
# image's $\theta$. The chance of a tag, $\sum_t \theta_{dt} \phi'_{tw}$, needs no numbering, and we know its true
# value: about nine in ten of the 90% intervals should hold it.

# %%
print(az.summary(posterior, var_names=["theta"], coords={"image": [0]}))

low, high = posterior["posterior"]["tag_probabilities"].quantile([0.05, 0.95], ["chain", "draw"]).values
true = truth["theta"] @ truth["phi_tag"]
print(f"Intervals that hold the truth: {np.mean((low <= true) & (true <= high)):.0%}")

# %% [markdown]
# ## Compare
#
# A model with more topics always fits its training words better. So we score each image $d$ by a fit $M_{-d}$ that did
# not see it. Half of its words, $v'_d$, predict the others, and all of them predict its tags:
#
# $$e_d = \sum_{v \notin v'_d} \log p(v \mid v'_d, M_{-d}) + \sum_j \log p(w_{dj} \mid v_d, M_{-d}), \qquad
# \mathrm{elpd} = \sum_d e_d.$$
#
# Over $D$ images, the standard error of a difference between two models is $\sqrt{D \, \mathrm{var}(e_d - e'_d)}$.

# %%
rivals = {f"CTMB, {size} topics": tt.CTMB(size, **priors, **background) for size in (2, 3, 4)}
rivals["CorrLDA, 3 topics"] = tt.CorrLDA(3, **priors)
print(tt.compare(rivals, corpus, folds=3).round(1))

# %% [markdown]
# Too few topics, or no background, is many standard errors behind. A topic too many costs little.
#
# ## Check the predictions
#
# The best of some models may still be wrong. So we draw the data again from each posterior draw, and see where a
# measure $f$ of the real data falls among its values for those replicates:
#
# $$z = \frac{f(x) - \mathrm{mean}\, f(x^\mathrm{rep})}{\mathrm{sd}\, f(x^\mathrm{rep})}.$$

# %%
result = predictive(posterior, model.define(corpus))
print(f"{result.verdict}: |z| = {result.statistic:.1f}; {result.note}")
figure = result.plot()
figure.savefig("replicates.png")
figure

# %% [markdown]
# ## Exercises
#
# 1. In real photos a visual word that turns up once tends to turn up again. Triple every count. Which measure notices?
# 2. The evidence, $p(x) = \sum_z p(x, z)$, holds nothing out: it charges for a parameter by summing over it. Does it
#    prefer CTMB to CorrLDA here, by more than its error?
#
# ### Solution 1
#
# Images have fewer distinct words than the model expects, as it draws each word afresh.

# %%
bursty = corpus.replace(counts=3 * corpus.counts)
result = predictive(model.sample(bursty, chains=2, draws=50, warmup=200), model.define(bursty))
print(f"{result.verdict}: |z| = {result.statistic:.1f}; {result.note}")
assert not result.passed

# %% [markdown]
# ### Solution 2
#
# Yes. These runs are short, so their errors are wide; more `steps` narrow them.

# %%
for name in "CTMB, 3 topics", "CorrLDA, 3 topics":
    value, error = rivals[name].log_evidence(corpus, steps=300, runs=2)
    print(f"{name}: {value:,.0f} ± {error:.0f}")
