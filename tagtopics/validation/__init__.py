"""Samplers held against their NumPyro models, and metrics for fitted ones. See docs/validation.md."""

from ..lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        ".diagnostics": "diagnose",
        ".faults": "FAULTS",
        ".metrics": "evaluate",
        ".results": "Result table",
        ".specifications": "SPECIFICATIONS Specification",
        ".subjects": "Builtin Custom",
        ".suite": "CHECKS validate",
    },
)
