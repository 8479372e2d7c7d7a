"""The image network of Niu et al. (sections 3 and 6.3.1): links from shared tags, built sparsely."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from ..progress import track

CANDIDATES = 400_000_000  # pairs that share a tag, above which the commonest tags are searched in part
BLOCK_PAIRS = 4_000_000
NEGATIVE_TRIES = 30


def frequent_tags(corpus: Corpus, n_tags: int) -> list[str]:
    uses = corpus.tag_counts().sign().sum(0)
    return [corpus.tag_vocabulary[tag] for tag in np.argsort(-uses, kind="stable")[:n_tags] if uses[tag]]


def _split_common(tags: sparse.csr_array) -> sparse.csr_array:
    """Cut each very common tag into several, so that there are few enough pairs. Like images stay together."""
    uses = np.bincount(tags.indices, minlength=tags.shape[1])
    if uses @ uses <= CANDIDATES:
        return tags
    most = max(CANDIDATES // tags.nnz, 256)
    rank = np.argsort(np.argsort(-uses))
    ranks_by_image = [sorted(ranks.tolist()) for ranks in np.split(rank[tags.indices], tags.indptr[1:-1])]
    order = np.array(sorted(range(tags.shape[0]), key=ranks_by_image.__getitem__))
    columns = tags[order].tocsc()
    pieces = -(-uses // most)
    cuts = [start + np.arange(n) * size // n for start, size, n in zip(columns.indptr, uses, pieces, strict=False) if n]
    starts = np.append(np.concatenate(cuts), np.int64(tags.nnz))
    return sparse.csc_array((columns.data, order[columns.indices], starts), (tags.shape[0], len(starts) - 1)).tocsr()


def _shared(tags: sparse.csr_array, first: NDArray, second: NDArray) -> NDArray:
    parts = np.array_split([first, second], len(first) // 500_000 + 1, axis=1)
    return np.concatenate([(tags[ones] * tags[others]).sum(1) for ones, others in parts])


def _first_of_each(image: NDArray, most: NDArray | int) -> NDArray:
    """Marks up to `most` entries of each run in a sorted array."""
    return np.arange(len(image)) - np.searchsorted(image, image) < most


def _positives(tags: sparse.csr_array, n_sources: int, wanted: int, rng: np.random.Generator) -> NDArray:
    split = _split_common(tags)
    shortlist, transposed = wanted if split is tags else 3 * wanted, split.T.tocsr()
    work = np.cumsum(split[:n_sources].sign() @ np.diff(transposed.indptr))
    found = [np.zeros((2, 0), int)]
    starts = np.unique(np.searchsorted(work, np.arange(0, work[-1] + 1, BLOCK_PAIRS))).tolist()
    for start, stop in track(list(zip(starts, [*starts[1:], n_sources], strict=True)), "Linking"):
        scores = split[start:stop] @ transposed
        noisy = scores.data + rng.random(scores.nnz)  # breaks ties
        lists = []
        for image, (low, high) in enumerate(zip(scores.indptr, scores.indptr[1:], strict=False), start):
            others = scores.indices[low:high]
            if high - low > shortlist + 1:
                others = others[np.argpartition(noisy[low:high], -shortlist - 1)[-shortlist - 1 :]]
            lists.append(others[others != image])
        first, second = np.repeat(np.arange(start, stop), list(map(len, lists))), np.concatenate(lists)
        order = np.lexsort((-_shared(tags, first, second) - rng.random(len(first)), first))
        found.append(np.stack([first, second])[:, order[_first_of_each(first, wanted)]])
    return np.hstack(found)


def _negatives(tags: sparse.csr_array, wanted: NDArray, rng: np.random.Generator) -> NDArray:
    """By rejection, so an image that shares a tag with nearly every other may get fewer than it wants."""
    n_images, tagged = tags.shape[0], np.flatnonzero(np.diff(tags.indptr))
    found, missing = np.zeros(0, np.int64), wanted
    for attempt in range(NEGATIVE_TRIES):
        if not missing.any():
            break
        tries = int(np.clip(100_000 // missing.sum(), 1, 1 + attempt**2))
        first = np.repeat(np.arange(len(wanted)), missing * tries)
        second = rng.choice(tagged, len(first))
        pairs = (first * n_images + second)[_shared(tags, first, second) == 0]
        pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])]
        pairs = pairs[~np.isin(pairs, found, assume_unique=True, kind="sort")]
        pairs = pairs[_first_of_each(pairs // n_images, missing[pairs // n_images])]
        found, missing = np.concatenate([found, pairs]), missing - np.bincount(pairs // n_images, minlength=len(wanted))
    return np.stack(np.divmod(found, n_images))


def tag_links(tags: sparse.csr_array, n_links: int, rng: np.random.Generator, n_sources: int | None = None) -> NDArray:
    """(i, j, sign) triples with i < j, from images x tags.

    Each of the first `n_sources` images (by default, all) picks the `n_links` / 2 images that share most tags with it
    as positive, and as many random ones that share none as negative. An image with no tags gets no links.
    """
    n_images = tags.shape[0]
    n_sources = n_images if n_sources is None else n_sources
    tags = tags.sign().astype(np.float32)
    if not tags[:n_sources].nnz or not n_links:
        return np.zeros((0, 3), np.int32)
    positives = _positives(tags, n_sources, -(-n_links // 2), rng)
    negatives = _negatives(tags, np.bincount(positives[0], minlength=n_sources).clip(max=n_links // 2), rng)

    def once(pairs: NDArray, sign: int) -> NDArray:
        distinct = np.unique(pairs.min(0).astype(np.int64) * n_images + pairs.max(0))
        return np.column_stack([*np.divmod(distinct, n_images), np.full(len(distinct), sign)])

    return np.vstack([once(positives, 1), once(negatives, -1)]).astype(np.int32)
