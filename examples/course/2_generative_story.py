# %% [markdown]
# # 2. CTMB as a generative story
#
# A generative model says how the data might have been made. CTMB's story is:
#
# 1. Each topic has a distribution over visual words, and one over tags. A background has one over visual words.
# 2. Each image has a mixture of topics, and a share of foreground.
# 3. Each visual word comes from the background, or from a topic that the mixture picks.
# 4. Each tag picks one of its image's foreground words, and comes from that word's topic.
#
# The NumPyro function is that story, line for line, and it is this package's definition of the model.

# %%
import inspect

import jax
import numpy as np
from numpyro import handlers
from scipy.optimize import linear_sum_assignment

import tagtopics as tt
from tagtopics.figure import Figure

print(inspect.getsource(tt.models.ctmb).split('"""')[-1])

# %% [markdown]
# Tracing the function gives its graphical model. Note the arrow from the words' topics to the tags' topics.

# %%
diagram = tt.report.graphical_model("ctmb")
diagram.savefig("ctmb.png")
diagram

# %% [markdown]
# ## Tell the story forwards
#
# With nothing observed, the function makes up a corpus, and we get to see the topics that made it.

# %%
IMAGES, WORDS, TAGS = 300, 40, 12
priors = {"n_topics": 4, "alpha": 0.3, "beta_visual": 0.1, "beta_background": 1.0, "beta_tag": 0.1, "gamma": 5.0}
shape = {"image_of_word": np.arange(IMAGES).repeat(80), "image_of_tag": np.arange(IMAGES).repeat(3)}
story = handlers.trace(handlers.seed(tt.models.ctmb, jax.random.key(0)))
sites = story.get_trace(n_images=IMAGES, n_words=WORDS, n_tags=TAGS, **shape, **priors)
truth = {name: np.asarray(site["value"]) for name, site in sites.items()}

counts = [np.bincount(own, minlength=WORDS) for own in truth["words"].reshape(IMAGES, -1)]
tags = [[f"tag {tag}" for tag in own] for own in truth["tags"].reshape(IMAGES, -1)]
corpus = tt.Corpus(counts, tags, tag_vocabulary=[f"tag {tag}" for tag in range(TAGS)])
print(corpus)

# %% [markdown]
# ## And backwards
#
# Fitting sees only the words and tags. A chain can settle in a poor mode, with a topic split in two or taken for the
# background, so we keep the likeliest of several. It numbers its topics as it likes, so we match them to the true ones.

# %%
fits = [tt.CTMB(**priors, n_sweeps=500, random_state=seed).fit(corpus) for seed in range(8)]
print("Log joints per word:", *(f"{fit.log_joint_[-1]:.3f}" for fit in fits))
model = max(fits, key=lambda fit: fit.log_joint_[-1])
model.summary()
order = linear_sum_assignment(np.sqrt(truth["phi_visual"]) @ np.sqrt(model.components_).T, maximize=True)[1]
true, found = np.vstack([truth["phi_visual"], truth["background"]]), model.sources[[*order, -1]]
print("Total variation from the truth, the background last:", (np.abs(true - found).sum(1) / 2).round(2))

figure = Figure((9, 2.2), layout="constrained")
for axes, title, sources in zip(figure.subplots(1, 2), ("true", "found"), (true, found), strict=True):
    axes.imshow(np.sqrt(sources), aspect="auto", vmin=0, vmax=0.8)
    axes.set(title=title, xlabel="visual word")
    axes.set_yticks(range(5), [0, 1, 2, 3, "background"])
figure.savefig("recovered.png")
figure

# %% [markdown]
# **Try:** 30 images in place of 300. Then `gamma=0.5`, the paper's value: what does it say about an image's foreground?
