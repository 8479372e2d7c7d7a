"""All the checks, for one model and one sampler."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import check_choice, check_number
from . import calibration, diagnostics, exact, recovery, reference
from .results import Result, Study
from .specifications import SPECIFICATIONS, Specification
from .subjects import Builtin, Subject

CHECKS: dict[str, Callable[[Specification, Subject, Study], Result | list[Result] | None]] = {
    "likelihoods": exact.likelihoods,
    "conditionals": exact.conditionals,
    "enumeration": exact.enumeration,
    "geweke": calibration.geweke,
    "calibration": calibration.calibration,
    "numpyro": reference.reference,
    "recovery": recovery.recovery,
    "fit": diagnostics.fit_check,
    "held_out": diagnostics.held_out_check,
}
OURS_ONLY = ("likelihoods", "fit", "held_out")  # these test our closed forms and estimators


def validate(
    model: str | Specification,
    sampler: Subject | None = None,
    *,
    checks: Sequence[str] | None = None,
    effort: float = 1,
    false_alarm: float = 0.001,
    seed: int = 0,
) -> list[Result]:
    """Hold a sampler against a NumPyro model.

    Args:
        model: a name, such as "ctmb", or a changed `Specification`.
        sampler: a `Custom` one; by default ours, with full batches and two threads.
        checks: names from `CHECKS`; by default all that apply.
        effort: multiplies the numbers of draws and replicates.
        false_alarm: the chance that any one statistical check fails a correct sampler.
    """
    if isinstance(model, str):
        check_choice("model", model, SPECIFICATIONS)
    specification = SPECIFICATIONS[model] if isinstance(model, str) else model
    check_number("effort", effort, 0.25, 1000)
    check_number("false_alarm", false_alarm, 1e-12, 0.5)
    check_number("seed", seed, 0, 2**32 - 1, whole=True)
    ours = sampler is None and specification in SPECIFICATIONS.values()
    names = [name for name in CHECKS if ours or name not in OURS_ONLY] if checks is None else checks
    for name in names:
        check_choice("Each check", name, CHECKS)

    def run(name: str) -> list[Result]:
        rng = np.random.default_rng([seed, list(CHECKS).index(name), *specification.name.encode()])
        found = CHECKS[name](specification, sampler or Builtin(), Study(rng, effort, false_alarm))
        return [found] if isinstance(found, Result) else found or []

    return [replace(result, model=specification.name) for name in names for result in run(name)]
