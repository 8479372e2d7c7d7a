"""From a NumPyro model's arguments back to an estimator and its corpus: the reverse of `Estimator.define`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from ..corpus import Corpus
from ..errors import InputError
from ..models.tokens import bag
from .base import Estimator
from .definition import Arguments, Draw

CATEGORY = "it"


class Posed(NamedTuple):
    """A corpus sorts its tokens, and the arguments need not. `order` lists, for each site, theirs in its order."""

    model: Estimator
    corpus: Corpus
    order: Draw

    def for_sampler(self, latents: Draw) -> Draw:
        """One state's latent sites, with the tokens in the corpus's order."""
        return {name: values[self.order[name]] if name in self.order else values for name, values in latents.items()}

    def for_numpyro[Values: (NDArray, Array)](self, latents: dict[str, Values]) -> dict[str, Values]:
        """The reverse, for one state or a stack."""
        back = {name: np.argsort(tokens) for name, tokens in self.order.items()}
        return {name: values[..., back[name]] if name in back else values for name, values in latents.items()}


def _indices(arguments: Arguments, name: str, size: int) -> NDArray:
    if arguments.get(name) is None:
        raise InputError(f"A Gibbs sampler needs the observed {name}. To simulate them, use Predictive.")
    values = np.asarray(arguments[name])
    if values.size and (values.dtype.kind not in "biu" or values.min() < 0 or values.max() >= size):
        raise InputError(f"{name} must be whole numbers from 0 to {size - 1}.")
    return values.astype(int)


def _given(arguments: Arguments, name: str) -> bool:
    return arguments.get(name) is not None and len(arguments[name]) > 0


def pose(prototype: Estimator, arguments: Arguments) -> Posed:
    """`prototype` with the settings that the arguments name, and the corpus that they describe."""
    n_images, n_words = arguments["n_images"], arguments["n_words"]
    images, words = _indices(arguments, "image_of_word", n_images), _indices(arguments, "words", n_words)
    order = {"word_topics": np.lexsort((words, images))}
    covariates = {name: rows for name, rows in (arguments.get("covariates") or {}).items() if rows is not None}
    fields: Arguments = {"links": [], "covariates": covariates}
    if _given(arguments, "image_of_tag"):
        images_of_tags, tags = (
            _indices(arguments, "image_of_tag", n_images),
            _indices(arguments, "tags", arguments["n_tags"]),
        )
        order["tag_topics"] = np.lexsort((tags, images_of_tags))
        fields["tag_vocabulary"], fields["tags"] = (
            list(map(str, range(arguments["n_tags"]))),
            [[] for _ in range(n_images)],
        )
        for image, tag in zip(images_of_tags, tags, strict=True):
            fields["tags"][image].append(str(tag))
    if _given(arguments, "labelled"):
        labelled = _indices(arguments, "labelled", n_images).tolist()
        labels = dict(zip(labelled, _indices(arguments, "labels", 2), strict=True))
        if len(labels) < len(labelled):
            raise InputError("labelled lists an image twice. The sampler takes one label for each.")
        fields["labels"] = [[CATEGORY] * labels[image] if image in labels else None for image in range(n_images)]
    if _given(arguments, "pairs"):
        signs = 2 * _indices(arguments, "links", 2) - 1
        fields["links"] = np.column_stack([_indices(arguments, "pairs", n_images), signs])
    corpus = Corpus(bag(images, words, n_images, n_words), **fields)
    if corpus.links is not None and len(corpus.links) < len(fields["links"]):
        raise InputError("pairs lists a pair twice, or links an image to itself. The sampler takes each link once.")

    # `n_tags` is a vocabulary's size among the arguments, and another thing among the relational models' settings.
    settings = {name: arguments[name] for name in prototype.get_params() if name in arguments and name != "n_tags"}
    if np.ndim(alpha := settings.get("alpha", 0)):
        settings["alpha"] = lambda corpus: np.asarray(alpha)
    return Posed(replace(prototype, **settings), corpus, order)
