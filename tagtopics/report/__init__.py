"""Pictures of a fitted model, as matplotlib figures, and one HTML page for browsing it."""

from ..lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        ".diagrams": "network graphical_model",
        ".figures": "word_topics tag_regions topics contact_sheet convergence",
        ".page": "write_report",
    },
)
