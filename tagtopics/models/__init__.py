"""The ground truth: each model as a NumPyro function, and its likelihoods in closed form.

Nothing here imports `tagtopics.samplers`. Agreement between the two is the evidence that the samplers are right.
"""

from ..lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        ".correspondence": "ctmb corrlda lda",
        ".tokens": "word_arguments tag_arguments label_arguments link_arguments",
        ".relational": "ssrtm srtm slda rtm",
        ".likelihood": "ctmb_log_joint rtm_log_joint visual_log_likelihood completion_log_likelihood",
    },
)
