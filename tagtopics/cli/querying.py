"""Commands that ask a trained model something."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import InputError
from .options import FolderLabels, MaybeSource, Model, Readout, Skip, Source, check_output, open_model, say
from .output import show

if TYPE_CHECKING:
    from ..corpus import Corpus


def _read(
    source: Path, like: "Corpus", skip_unreadable: bool, folder_labels: bool = False, photos_only: bool = False
) -> "Corpus":
    from ..io.sources import read

    return read(
        source, like=like, skip_unreadable=skip_unreadable, folder_labels=folder_labels, photos_only=photos_only
    )


def _warn_of_namesakes(own: "Corpus", other: "Corpus", source: Path) -> None:
    """Results name photos as their source does, so `apply` could take one for a photo of the model."""
    rows = {name: row for row, name in enumerate(own.names)}
    for image, name in enumerate(other.names):
        ours, theirs = own.path(rows[name]) if name in rows else None, other.path(image)
        if ours and theirs and ours.resolve() != theirs.resolve():
            say("The model has another photo named %s. To `apply` these results, give --source %s", name, source)
            return


def annotate(
    model: Model,
    source: Source,
    top: Annotated[int, Option(min=1, help="The most tags for each photo.")] = 5,
    threshold: Annotated[float, Option(min=0, max=1, help="Leave out tags with a lower probability.")] = 0.0,
    readout: Readout = "best",
    skip_unreadable: Skip = False,
) -> None:
    """Suggest tags for photos, ignoring those that they have."""
    from ..estimators.annotating import Annotates

    fitted = open_model(model, Annotates)
    corpus = _read(source, fitted.corpus_, skip_unreadable, photos_only=True)
    show(fitted.annotate(corpus, top, readout, threshold))
    _warn_of_namesakes(fitted.corpus_, corpus, source)


def refine(
    model: Model,
    source: MaybeSource = None,
    top: Annotated[int, Option(min=1, help="The most tags to add to a photo.")] = 5,
    threshold: Annotated[float, Option(min=0, max=1, help="The probability that a tag needs to be added.")] = 0.3,
    doubt: Annotated[float, Option(min=0, max=1, help="List tags that are at least this likely to be wrong.")] = 0.3,
    table: Annotated[
        Path | None, Option(help="Also write the photos, with every suggested tag added, to a new table.")
    ] = None,
    remove_doubted: Annotated[bool, Option("--remove-doubted", help="Leave the doubted tags out of --table.")] = False,
    readout: Readout = "best",
    skip_unreadable: Skip = False,
) -> None:
    """List the tags that photos lack, and the tags that look wrong."""
    from ..estimators.annotating import Annotates
    from ..io.applying import write_table
    from ..io.changes import Change

    if table:
        check_output(table, None, model, source)
    elif remove_doubted:
        raise InputError("--remove-doubted says what to write to --table, so give that too.")
    fitted = open_model(model, Annotates)
    corpus = _read(source, fitted.corpus_, skip_unreadable) if source else fitted.corpus_
    suggestions = fitted.refine(corpus, top, threshold, readout, doubt)
    if table:
        decided = suggestions.replace({"action": {"doubt": "remove"}}) if remove_doubted else suggestions
        rows = map(Change, decided["image"], decided["tag"], decided["action"], strict=True)
        write_table(corpus, (row for row in rows if row.action != "doubt"), table)
    show(suggestions)
    if source:
        _warn_of_namesakes(fitted.corpus_, corpus, source)


def search(
    model: Model,
    image: Annotated[Path | None, Option(help="Find photos like this one.")] = None,
    tags: Annotated[
        str | None, Option(help='Keywords, as in sky,sea; or a query, as in "polar bear or (snow not people)".')
    ] = None,
    within: Annotated[Path | None, Option(help="A source to search instead of the training photos.")] = None,
    top: Annotated[int, Option(min=1, help="How many results.")] = 10,
    mu: Annotated[float, Option(min=0, max=1, help="With --image: 0 compares looks alone, and 1 tags alone.")] = 0.5,
    readout: Readout = "best",
    skip_unreadable: Skip = False,
) -> None:
    """Find photos by keywords, by an example photo, or by both."""
    from ..estimators.searching import Searches

    fitted = open_model(model, Searches)
    fitted.keyword_query(tags)  # a misspelling is reported before any photo is read
    corpus = _read(within, fitted.corpus_, skip_unreadable) if within else None
    show(fitted.search_columns(image, tags, mu, top, corpus, readout))


def recognize(
    model: Model,
    source: Annotated[
        Path | None, Argument(metavar="[SOURCE]", help="By default, the unlabelled training photos.")
    ] = None,
    readout: Readout = "best",
    skip_unreadable: Skip = False,
) -> None:
    """Give each photo's probability of being in each category."""
    from ..estimators.recognising import Recognises

    fitted = open_model(model, Recognises)
    show(fitted.recognize(source and _read(source, fitted.corpus, skip_unreadable), readout))


def evaluate(
    model: Model,
    source: Source,
    readout: Readout = "best",
    folder_labels: FolderLabels = False,
    skip_unreadable: Skip = False,
) -> None:
    """Score a model on photos whose tags or categories are known, leaving out any that it learned from."""
    from ..estimators.base import Estimator
    from ..experiments import metrics

    fitted = open_model(model, Estimator)
    show(metrics.evaluate(fitted, _read(source, fitted.corpus, skip_unreadable, folder_labels), readout))
