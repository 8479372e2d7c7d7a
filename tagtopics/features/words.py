"""Descriptors to visual words: learn a codebook from a sample, then count each photo's words, on all cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..codebook import Codebook, Settings
from ..corpus import Corpus, HasCorpus
from ..errors import InputError, check_number
from ..fields import Table
from ..parallel import in_threads
from ..progress import track

Row = NDArray  # one photo's distinct words, over their counts: 2 x words

SAMPLE_PHOTOS = 600
SAMPLE_DESCRIPTORS = 100_000  # a channel
MAX_CODEWORDS = 50_000


def _centres(sample: NDArray, n_words: int, seed: int) -> NDArray:
    from sklearn.cluster import MiniBatchKMeans

    as_bytes = sample.view(f"V{sample[:1].nbytes or 4}") if len(sample) else sample
    _, firsts = np.unique(as_bytes, return_index=True)
    distinct = sample[firsts]
    if len(distinct) <= n_words:
        return distinct
    start = distinct[np.random.default_rng(seed).choice(len(distinct), n_words, replace=False)]
    kmeans = MiniBatchKMeans(
        n_words, init=start, n_init=1, batch_size=4096, max_iter=8, compute_labels=False, random_state=seed
    )
    return kmeans.fit(sample).cluster_centers_


def learn_codebook[Item](
    items: Sequence[Item],
    describe: Callable[[Item], list[NDArray] | None],
    settings: Settings,
    n_words: int,
    seed: int,
    n_jobs: int | None,
) -> Codebook:
    """k-means on a sample of descriptors. `describe` returns None for an item that cannot be read."""
    check_number("The number of visual words", n_words, 1, MAX_CODEWORDS, whole=True)
    check_number("The seed", seed, 0, 2**32 - 1, whole=True)
    chosen = np.sort(np.random.default_rng(seed).permutation(len(items))[:SAMPLE_PHOTOS]).tolist()
    quota = -(-max(SAMPLE_DESCRIPTORS, 20 * n_words) // len(chosen))

    def some(index: int) -> list[NDArray]:
        rng = np.random.default_rng([seed, index])
        return [channel[rng.permutation(len(channel))[:quota]] for channel in describe(items[index]) or ()]

    samples = [s for s in track(in_threads(some, chosen, n_jobs), "Sampling descriptors", len(chosen)) if s]
    channels = [np.concatenate(channel) for channel in zip(*samples, strict=True)]
    if not any(map(len, channels)):
        raise InputError("No photo gave any descriptors: they are unreadable, tiny, or too flat for keypoints.")
    sizes = list(map(len, np.array_split(np.arange(n_words), len(channels))))
    if not all(sizes):
        raise InputError(f"These features need at least {len(channels)} visual words, one for each channel.")
    pairs = track(list(zip(channels, sizes, strict=True)), "Clustering")
    return Codebook(settings, [_centres(channel, size, seed) for channel, size in pairs])


def word_rows[Item](
    items: Sequence[Item], describe: Callable[[Item], list[NDArray] | None], codebook: Codebook, n_jobs: int | None
) -> Iterator[Row | None]:
    """Each item's words. Descriptors are dropped at once, so memory grows only by the counts."""

    def row(item: Item) -> Row | None:
        channels = describe(item)
        return None if channels is None else np.array(np.unique_counts(codebook.words(channels)), np.int32)

    with threadpool_limits(1) if len(items) > 1 else nullcontext():  # the photos already use every core
        yield from track(in_threads(row, items, n_jobs), "Extracting words", len(items))


def stack(rows: Iterable[Table], n_words: int) -> sparse.csr_array:
    rows = list(rows)
    words, counts = np.concatenate(rows, axis=1)
    return sparse.csr_array((counts, words, np.cumsum([0] + [row.shape[1] for row in rows])), (len(rows), n_words))


def quantise(
    descriptors: Sequence[Table],
    n_words: int = 2000,
    like: "Corpus | HasCorpus | None" = None,
    random_state: int = 0,
    **fields: Any,
) -> Corpus:
    """A corpus from your own descriptors: for each image, an array of descriptors x dimensions.

    `like` is a corpus or model whose codebook to use. `fields` are `Corpus`'s arguments, such as `tags`.

    >>> quantise([[[0.0], [0.1]], [[5.0]]], n_words=2).lengths.tolist()
    [2, 1]
    """
    widths = {np.shape(own)[1:] for own in descriptors if own is not None and len(own)}
    if len(widths) != 1 or len(width := widths.pop()) != 1 or not width[0]:
        raise InputError("Give each image's descriptors as a 2-D array, all with the same number of columns.")

    def describe(image: int) -> list[NDArray]:
        own = np.asarray([] if descriptors[image] is None else descriptors[image], np.float32).reshape(-1, *width)
        if not np.isfinite(own).all():
            raise InputError(f"The descriptors of image {image} are not all finite.")
        return [own]

    images = range(len(descriptors))
    if like is None:
        codebook = learn_codebook(images, describe, {"name": "custom"}, n_words, random_state, -1)
    elif like.codebook and like.codebook.settings["name"] == "custom":
        codebook = like.codebook
    else:
        raise InputError("`like` was not made by `quantise`, so its words do not describe your descriptors.")
    return Corpus(stack(word_rows(images, describe, codebook, -1), codebook.n_words), codebook=codebook, **fields)
