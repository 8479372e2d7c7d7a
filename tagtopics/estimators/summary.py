"""A model in a few lines and one table, for a terminal or a notebook."""

import textwrap
from html import escape
from typing import Any

import numpy as np
from pandas import DataFrame

from ..errors import printable


def top_tags(model: Any, topic: int, top: int = 3) -> list[str]:
    """Those that are at least a quarter as likely as its first."""
    if not getattr(model, "tags_", None):
        return []
    own = model.topic_tags_[topic]
    return [model.tags_[tag] for tag in np.argsort(-own)[:top] if own[tag] >= own.max() / 4]


def _facts(model: Any) -> list[str]:
    settings = getattr(model, "settings_", model.get_params())
    shown = (
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}" for name, value in settings.items()
    )
    lines = textwrap.wrap(f"{type(model).__name__}({', '.join(shown)})", 100, subsequent_indent="    ")
    if not hasattr(model, "corpus_"):
        return [*lines, "Not fitted yet."]
    features = f", of {model.codebook.settings['name']} features" if model.codebook else ""
    lines += [repr(model.corpus).removeprefix("<Corpus: ").removesuffix(">") + features]
    if len(links := getattr(model, "links_", np.zeros((0, 3)))):
        lines += [f"{(links[:, 2] > 0).sum():,} positive and {(links[:, 2] < 0).sum():,} negative links"]
    return [*lines, f"Log joint per visual word: {model.log_joint_[-1]:.3f}"]


def _table(model: Any, top: int) -> DataFrame:
    """The categories, or else the largest topics."""
    if hasattr(model, "categories_"):
        signs = model.corpus.label_signs(model.categories_)
        counts = {name: (signs == sign).sum(0) for name, sign in (("in it", 1), ("not in it", -1), ("unlabelled", 0))}
        return DataFrame({"category": model.categories_} | counts | ({"omega": model.omega_} if model.linked else {}))
    shares = (model.theta_ if hasattr(model, "theta_") else model.zbar_).mean(0)
    topics = np.argsort(-shares, kind="stable")[:top]
    columns = {"topic": topics, "share": [f"{share:.1%}" for share in shares[topics]]}
    if getattr(model, "tags_", None):
        return DataFrame(columns | {"tags": [", ".join(top_tags(model, topic, 4)) for topic in topics]})
    return DataFrame(columns | {"visual words": [str(np.argsort(-model.components_[t])[:6])[1:-1] for t in topics]})


def as_text(model: Any, top: int) -> str:
    text = "\n".join(_facts(model))
    if not hasattr(model, "corpus_"):
        return text
    table = _table(model, top).map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    return f"{text}\n\n{table.to_string(index=False)}"


def as_html(model: Any) -> str:
    table = _table(model, 10).to_html(index=False, border=0) if hasattr(model, "corpus_") else ""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{"<br>".join(map(escape, _facts(model)))}</p>{table}</div>'
