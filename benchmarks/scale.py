"""Time and peak memory as the input grows. Run nothing else meanwhile.

python benchmarks/scale.py DATA [commands] [large]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import CORES, command, enlarged, say, sweep_times, timed

import tagtopics as tt
from tagtopics.estimators.training import exact_flags
from tagtopics.samplers.engine import chain
from tagtopics.samplers.engine.plan import Plan

COMMANDS = """
extract photos.csv -o corpus.npz
train corpus.npz -o m.npz
annotate m.npz new.csv
annotate m.npz {photo}
refine m.npz
search m.npz --tags sky,water
search m.npz --image {photo}
evaluate m.npz new.csv
report m.npz -o m.html
add m.npz new.csv
train corpus.npz -o r.npz --model ssrtm
recognize r.npz new.csv
report r.npz -o r.html
"""


def commands(data, folder):
    """Each size starts with an empty cache, so its first commands include compilation."""
    table = pd.read_csv(data / "mirflickr/photos.csv", keep_default_na=False)
    table["image"] = f"{data}/mirflickr/" + table.image
    for size in 900, 9000:
        (home := folder / str(size)).mkdir()
        table[:size].to_csv(home / "photos.csv", index=False)
        table[-size // 9 :].to_csv(home / "new.csv", index=False)
        for line in COMMANDS.strip().splitlines():
            seconds, peak = command(home, *(part.format(photo=table.image.iloc[-1]) for part in line.split()))
            say(f"{size} photos: {line}", seconds=seconds, peak_MB=peak)
    train = ["train", data / "corel5k/train.csv", "-o", "m.npz"]
    for arguments in ["demo"], train, [*train, "--model=ctmb"], ["validate", "--out", "checks"]:
        seconds, peak = command(folder, *arguments)
        say(" ".join([arguments[0], *arguments[4:]]), seconds=seconds, peak_MB=peak)


def train_large(small, folder):
    """As many images as NUS-WIDE has, made from Corel5k's."""
    (corpus := enlarged(small, 270_000, 500)).save(folder / "large.npz")
    seconds, peak = command(folder, "train", "large.npz", "-o", "large-model.npz", "--model=ctmb", "--sweeps=12")
    say("train, CTMB, 270,000 images, 12 sweeps", seconds=seconds, peak_MB=peak)
    return corpus


def sweep_large(small, corpus):
    samplers = [tt.CTMB().sampler(own, Plan(threads=CORES)) for own in (small, corpus)]
    rates = [own.words.n_tokens / 1e6 / sweep_times(own, exact_flags(4)).mean() for own in samplers]
    say("M tokens/s, CTMB", corel5k=rates[0], large=rates[1], time_ratio=rates[0] / rates[1])

    sampler, rng = samplers[1], np.random.default_rng(0)
    draw = sampler.read(chain.sweep(sampler, sampler.init(rng), rng, True), assignments=True)
    again = sampler.read(sampler.state(draw["word_topics"], draw["tag_topics"]))
    wrong = sum(np.count_nonzero(draw[name] != counts) for name, counts in again.items())
    say("counts that differ from a recount", cells=wrong, largest_total=draw["background_word_counts"].sum())


def search_large(data, model):
    files = sorted((data / "corel5k/test").iterdir())[::10]
    for what, each in ("tags", model.tags_[:50]), ("image", files):
        times = [1000 * timed(lambda what=what, own=own: model.search(**{what: own}))[0] for own in each]
        say(f"ms, search by {what}", first=times[0], later=np.median(times[1:]))
    index, unseen = model.index(), model.index(tt.read(data / "corel5k/test.csv", like=model)[::10], use_tags=False)
    found = []
    for query in (unseen[[i]] for i in range(len(unseen.corpus))):
        shortlist, scores = index.nearest(query, 0.5, "best", 10)[0], index.image_scores(query, 0.5, "best")[0]
        found.append(np.isin(np.argsort(-scores)[:10], shortlist).mean())
    say("share of a full search's best 10 that the shortlist holds", share=np.mean(found))


def large(data, folder):
    small = tt.read(data / "corel5k/train.csv")
    sweep_large(small, train_large(small, folder))
    search_large(data, tt.load(folder / "large-model.npz"))


if __name__ == "__main__":
    for name in sys.argv[2:] or ["commands", "large"]:
        with tempfile.TemporaryDirectory() as folder:
            {"commands": commands, "large": large}[name](Path(sys.argv[1]).resolve(), Path(folder))
