"""One fit in several processes, each of which brings its own share of the images."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..corpus import Corpus
from ..errors import InputError
from ..models.likelihood import ctmb_log_joint
from .checkpoint import fingerprint

Gather = Callable[[Any], list]


def agree(share: Corpus, settings: dict[str, Any], checkpointed: bool, gather: Gather) -> Corpus:
    """Check that the shares belong together, and give this one the tag vocabulary of all."""
    if len(gather(None)) == 1:
        return share
    alike = {
        "visual words. Extract every share like one corpus (`extract --like`)": [
            share.n_words,
            share.codebook and [share.codebook.settings, share.codebook.centres],
        ],
        "settings": settings | {"n_jobs": None},
        "checkpoints: give each a file of its own, or none": checkpointed,
    }
    for what, own in alike.items():
        if len(set(gather(fingerprint(own)))) > 1:
            raise InputError(f"The processes differ in their {what}.")
    if len(set(shares := gather(fingerprint(share)))) < len(shares):
        raise InputError("Two processes were given the same images. Give each its own share.")
    return share.replace(tag_vocabulary=sorted(set().union(*gather(share.tag_vocabulary))))


def log_joint(draw: dict[str, NDArray], priors: dict[str, float], gather: Gather) -> float:
    """Of all the shares: each one's own holds the topics' terms, which must count once."""
    each = gather(float(ctmb_log_joint(draw, **priors)))
    if len(each) == 1:
        return each[0]
    no_images = {name: counts[:0] if name.startswith("image") else counts for name, counts in draw.items()}
    return sum(each) - (len(each) - 1) * float(ctmb_log_joint(no_images, **priors))
