"""Opening saved models and corpora."""

from typing import Any

from .. import archive
from ..corpus import Corpus
from .base import Estimator
from .lda import LDA
from .recognition import SLDA, SRTM, SSRTM
from .rtm import RTM
from .tagging import CTMB, CorrLDA

MODELS: dict[str, type[Estimator]] = {model.name: model for model in (CTMB, CorrLDA, LDA, SSRTM, SRTM, SLDA, RTM)}


def load(path: archive.PathLike) -> Any:
    """The model or corpus that `save` wrote. No code in the file is ever run."""
    with archive.reading(path) as content:
        corpus = Corpus.from_content(content["corpus"], path)
        if content["kind"] == "corpus":
            return corpus
        model = MODELS[content["model"]](**content["params"])
        vars(model).update({name: value for name, value in content["fitted"].items() if name.endswith("_")})
        model.corpus_ = corpus
        return model
