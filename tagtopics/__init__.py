"""Topic models of tagged photos: NumPyro specifications, and fast JAX Gibbs samplers that are tested against them."""

from .lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        ".corpus": "Corpus",
        ".errors": "InputError",
        ".estimators.lda": "LDA",
        ".estimators.loading": "load",
        ".estimators.recognition": "SSRTM SRTM SLDA",
        ".estimators.rtm": "RTM",
        ".estimators.selection": "choose_topics",
        ".estimators.tagging": "CTMB CorrLDA",
        ".features.words": "quantise",
        ".io.sources": "read",
        ".validation.metrics": "evaluate",
    },
    subpackages=("models", "report", "validation"),
)
