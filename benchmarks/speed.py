"""Our samplers and tomotopy's, in turn, in one run. Run nothing else meanwhile.

    python benchmarks/speed.py DATA [SECTION ...]

DATA holds corel5k/, mirflickr/, labelme_scenes/, ap/ and cora/, as docs/performance.md describes.
Rates are medians of three repeats, leave compilation out, and give both sides the same priors and cores.
"""

import runpy
import sys
from pathlib import Path

import cv2
import jax
import numpy as np
import tomotopy
from peer import ALPHA, BETA, documents, peer
from scipy import sparse
from sklearn.linear_model import LogisticRegression  # noqa: F401 (imported here, so that no fit is timed importing it)
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from timing import CORES, REPEATS, corel, say, sweep_times, timed

import tagtopics as tt
from tagtopics.estimators.training import exact_flags
from tagtopics.features import descriptors
from tagtopics.features.links import tag_links
from tagtopics.parallel import in_threads
from tagtopics.samplers.engine.plan import Plan


def side_by_side(what, corpus, n_topics, n_sweeps, cores=CORES, kinds=(tt.LDA,)):
    """The same mix of warm-up and exact sweeps as in `fit`."""
    millions, exact, rates = corpus.lengths.sum() / 1e6, np.array(exact_flags(n_sweeps)), []
    for _ in range(REPEATS):
        model = peer(corpus, n_topics)
        rates.append([millions * n_sweeps / timed(lambda m=model: m.train(n_sweeps, workers=cores))[0]])
        for kind in kinds:
            times = sweep_times(kind(n_topics).sampler(corpus, Plan(threads=cores)), exact.tolist())
            rates[-1] += [millions / times[part].mean() for part in (slice(None), ~exact, exact)]
    theirs, *ours = np.median(rates, 0)
    for kind, (whole, warm, exact_rate) in zip(kinds, np.reshape(ours, (-1, 3)), strict=True):
        figures = {"ours": whole, "warm_up": warm, "exact": exact_rate, "tomotopy": theirs, "ratio": whole / theirs}
        say(f"M tokens/s, {kind.__name__}, {what}, {n_topics} topics, {cores} cores", **figures)


def rates(data):
    """Sweeps alone, and those of unseen images. grid.py times whole fits."""
    corpus = corel(data)
    side_by_side("Corel5k", corpus, 130, 20, kinds=(tt.LDA, tt.CTMB))
    model, theirs, unseen = tt.LDA(n_sweeps=20).fit(corpus), peer(corpus, 130), corpus[-500:]
    theirs.train(20, workers=CORES)
    docs = [theirs.make_doc(words) for words in documents(unseen)]
    calls = lambda: model.transform(unseen), lambda: theirs.infer(docs, 50, workers=CORES)
    ours, peers = np.median([[timed(call)[0] for call in calls] for _ in range(REPEATS)], 0)
    say("seconds, 50 sweeps on 500 unseen images", ours=ours, tomotopy=peers, ratio=peers / ours)


def photos(data):
    """Against OpenCV's decoding and SIFT of the same patches, and one product with all the words' centres."""
    source = data / "corel5k/test.csv"
    for features in "dense-sift", descriptors.DEFAULT:
        corpus = tt.read(source, features)
        settings, centres = corpus.codebook.settings, np.ones((128, corpus.n_words), np.float32)
        patch, step, blur = (settings.get("sift", settings).get(name, 1.6) for name in ("patch", "step", "blur"))

        def bare(image, corpus=corpus, centres=centres, patch=patch, step=step, blur=blur):
            grey = cv2.imread(str(corpus.path(image)), cv2.IMREAD_GRAYSCALE)
            keypoints = descriptors.grid(*grey.shape, patch, step)[1]
            return len(cv2.SIFT.create(sigma=blur).compute(grey, keypoints)[1] @ centres)

        def theirs(bare=bare, corpus=corpus):
            with threadpool_limits(1):
                list(in_threads(bare, range(len(corpus)), CORES))

        calls = lambda corpus=corpus: tt.read(source, like=corpus), theirs
        ours, opencv = np.median([[timed(call)[0] for call in calls] for _ in range(REPEATS)], 0) * 1000 / len(corpus)
        say(f"ms a photo, {features}", ours=ours, opencv=opencv, ratio=ours / opencv)


def devices(data):
    """Run it with JAX_NUM_CPU_DEVICES set to the number of cores. It runs only when it is named."""
    corpus = corel(data)
    for driver in "batched", "sharded":
        seconds, model = timed(lambda driver=driver: tt.LDA(driver=driver).fit(corpus))
        joints = {f"log_joint_at_{n}": model.log_joint_[model.sweeps_ == n][0] for n in (50, 100, 200)}
        say(f"LDA.fit, {driver}, {jax.device_count()} devices", seconds=seconds, **joints)


def supervised(data):
    train, test = (tt.read(data / f"labelme_scenes/{part}-data.dat") for part in ("train", "test"))
    signs, truth = (corpus.label_signs(train.categories) > 0 for corpus in (train, test))
    seconds, model = timed(lambda: tt.SLDA(30).fit(train))
    theirs = tomotopy.SLDAModel(k=30, vars="b" * signs.shape[1], alpha=ALPHA, eta=BETA, seed=1)
    theirs.optim_interval = 0
    for words, own in zip(documents(train), signs, strict=True):
        theirs.add_doc(words, own.astype(float).tolist())
    their_seconds = timed(lambda: theirs.train(model.n_sweeps, workers=CORES))[0]
    say(
        "seconds, sLDA, LabelMe, 8 classes, 30 topics",
        ours=seconds,
        tomotopy=their_seconds,
        ratio=their_seconds / seconds,
    )
    docs = [theirs.make_doc(words) for words in documents(test)]
    theirs.infer(docs, 60, workers=CORES)
    scores = {"ours": model.predict_proba(test), "ours_eq_1": model.predict_proba(test, "paper")}
    scores["tomotopy"] = np.array([theirs.estimate(doc) for doc in docs])
    say("accuracy there", **{name: np.mean(own.argmax(1) == truth.argmax(1)) for name, own in scores.items()})

    cora, rng = tt.read(data / "cora/cora.ldac"), np.random.default_rng(0)
    held_out, kept = np.split(rng.permutation(cora.links), [len(cora.links) // 5])
    pairs = np.vstack([held_out[:, :2], np.column_stack([held_out[:, 0], rng.integers(len(cora), size=len(held_out))])])
    aucs = {}
    for name, omega in ("RTM", 1), ("LDA", 0):  # without its links RTM is LDA, so all else is equal
        model = tt.RTM(30, omega=omega, n_sweeps=500).fit(cora.replace(links=kept))
        aucs[name] = roc_auc_score(np.repeat([1, 0], len(held_out)), model.link_probabilities(pairs))
    say("AUC of Cora's held-out links, 30 topics", **aucs)


def linked(data):
    corpus = tt.read(data / "mirflickr/photos.csv")
    sky = corpus.replace(labels=[["sky"] * ("sky" in own) if i % 2 else None for i, own in enumerate(corpus.labels)])
    say("seconds, ss-RTM, 10,000 photos, 1 category, 30 topics", fit=timed(lambda: tt.SSRTM(30, omega=100).fit(sky))[0])
    for n_links in 10, 30, 90:
        sampler = tt.SSRTM(30, omega=100, eta=np.linspace(-3, 3, 30), n_links=n_links).sampler(sky[:1000], Plan())
        millions = sampler.words.n_tokens / 1e6
        one = millions / np.median(sweep_times(sampler, [True] * 15))
        each = in_threads(lambda s: millions / np.median(sweep_times(s, [True] * 15)), [sampler] * CORES, CORES)  # noqa: B023
        degree = len(sampler.links) / 500
        say(
            f"M tokens/s, ss-RTM, 1,000 photos, n_links {n_links}",
            degree=degree,
            one_chain=one,
            a_chain_a_core=sum(each),
        )

    rng = np.random.default_rng(0)
    columns = [np.flatnonzero(rng.random(250_000) < share) for share in np.arange(1, 458) ** -0.75 / 3]
    tags = sparse.csc_array(
        (np.ones(sum(map(len, columns))), np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
    )
    seconds, links = timed(lambda: tag_links(tags.tocsr(), 30, rng))
    say("seconds, a network of 250,000 images", build=seconds, tags_an_image=tags.nnz / 250_000, links=len(links))


def custom(data):
    """The three example models at 50 topics: their sweeps against `tt.LDA`'s, and against tomotopy's own models."""
    examples = {
        path.stem: runpy.run_path(str(path)) for path in (Path(__file__).parents[1] / "examples/models").glob("*.py")
    }
    corpus, rng, n_sweeps = corel(data), np.random.default_rng(0), 12
    common = {corpus.tag_vocabulary[tag] for tag in np.argsort(-corpus.tag_counts().sum(0))[:50]}
    tags = [[tag for tag in given if tag in common] for given in corpus.tags]
    ratings = np.array([len(given) for given in tags]) / 2 - 1
    links = rng.integers(len(corpus), size=(int(1.8 * len(corpus)), 2))  # as many for each image as Cora has
    corpus = corpus.replace(tags=tags, covariates={"rating": ratings}, links=links)
    models = {
        "LDA": tt.LDA(50),
        "labelled LDA": tt.TopicModel(50, alpha=examples["labelled_lda"]["alpha"]),
        "Gaussian sLDA": tt.TopicModel(50, factors=examples["gaussian_slda"]["factors"]),
        "exponential RTM": tt.TopicModel(50, factors=examples["exponential_rtm"]["factors"]),
    }
    samplers = {name: model.sampler(corpus, Plan(threads=CORES)) for name, model in models.items()}
    peers = {
        "labelled LDA": tomotopy.LLDAModel(k=50, alpha=ALPHA, eta=BETA, seed=1),
        "Gaussian sLDA": tomotopy.SLDAModel(k=50, vars="l", alpha=ALPHA, eta=BETA, seed=1),
    }
    for words, given, rating in zip(documents(corpus), tags, ratings, strict=True):
        peers["labelled LDA"].add_doc(words, given)
        peers["Gaussian sLDA"].add_doc(words, [rating])
    for model in peers.values():
        model.optim_interval = 0
        model.train(0)

    ours, theirs = {name: [] for name in models}, {name: [] for name in peers}
    for _ in range(REPEATS):
        for name, sampler in samplers.items():
            ours[name].append(sweep_times(sampler, exact_flags(n_sweeps)).mean())
        for name, model in peers.items():
            theirs[name].append(timed(lambda model=model: model.train(n_sweeps, workers=CORES))[0] / n_sweeps)
    ours, theirs = (
        {name: corpus.lengths.sum() / 1e6 / np.median(t) for name, t in side.items()} for side in (ours, theirs)
    )
    for name, rate in ours.items():
        beside = {"tomotopy": theirs[name], "ratio": rate / theirs[name]} if name in theirs else {}
        say(f"M tokens/s, {name}, Corel5k, 50 topics", ours=rate, of_lda=rate / ours["LDA"], **beside)


SECTIONS = {section.__name__: section for section in (rates, photos, supervised, linked, custom, devices)}

if __name__ == "__main__":
    print(f"JAX {jax.__version__}, tomotopy {tomotopy.__version__} ({tomotopy.isa}), {CORES} cores")
    for name in sys.argv[2:] or list(SECTIONS)[:-1]:
        SECTIONS[name](Path(sys.argv[1]).resolve())
