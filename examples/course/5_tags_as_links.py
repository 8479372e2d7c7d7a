# %% [markdown]
# # 5. Tags as links: s-RTM against ss-RTM
#
# People's tags are loose. Few name the category that we want, but two photos that share tags are probably alike. The
# relational models use only that: shared tags make a positive link, and a positive link pulls two images' topics
# together. A negative link, between images that share none, pushes them apart.
#
# We make three categories whose visual words differ only a little. Each has 15 tags of its own, and a fifth of an
# image's tags are anyone's. Only 30 of the 300 images are labelled.

# %%
import numpy as np

import tagtopics as tt

NAMES, LABELLED = np.array(["coast", "forest", "town"]), 30


def make(rng):
    kinds = np.arange(300) % 3
    themes = rng.dirichlet(np.full(9, 0.6) + 0.35 * np.kron(np.eye(3), np.ones(3))[0], 300)
    mixtures = np.array([np.roll(own, 3 * kind) for own, kind in zip(themes, kinds, strict=True)])
    counts = rng.multinomial(60, mixtures @ rng.dirichlet(np.full(60, 0.2), 9))
    owners = np.where(rng.random((300, 4)) < 0.2, rng.integers(3, size=(300, 4)), kinds[:, None])
    tags = (15 * owners + rng.integers(15, size=(300, 4))).astype(str)
    labels = [[name] for name in NAMES[kinds[:LABELLED]]] + [None] * (300 - LABELLED)
    return tt.Corpus(counts, tags, labels), kinds[LABELLED:]


corpus, truth = make(np.random.default_rng(0))
model = tt.SSRTM(n_topics=9, omega=10, n_links=10).fit(corpus)
model.summary()
figure = tt.report.network(model)
figure.savefig("network.png")
figure

# %% [markdown]
# Filled images are labelled, and hollow ones have the colour that ss-RTM gave them.
#
# ## What the links add
#
# sLDA has no links. s-RTM learns from the labelled images and their links, and later links the new images among
# themselves. ss-RTM has all the images in one network, so links also run from labelled images to unlabelled ones.
#
# `omega` is the links' weight. We read the categories by the paper's Eq. 1, which sees topics alone, so that tags can
# help only through the links. Each figure is the mean accuracy over three corpora.

# %%
corpora = [make(np.random.default_rng(seed)) for seed in range(3)]


def accuracy(model):
    def one(corpus, truth):
        table = model.fit(corpus).recognize(None if model.transductive else corpus[LABELLED:], readout="paper")
        return (table.groupby("image", sort=False).category.first() == NAMES[truth]).mean()

    return f"{np.mean([one(*own) for own in corpora]):.2f}"


print("sLDA", accuracy(tt.SLDA(9)))
for omega in 1, 3, 10, 30:
    print(
        f"omega {omega:2}:",
        *(f"{kind.name} {accuracy(kind(9, omega=omega, n_links=10))}" for kind in (tt.SRTM, tt.SSRTM)),
    )

# %% [markdown]
# An image has 60 words and about 15 links, so at `omega=1` the words all but decide its topics.
#
# **Try:** make every tag anyone's. What does a large omega do now, and what does the default, `omega="cv"`, choose?
