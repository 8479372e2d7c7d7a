"""Arguments that several commands share, and the checks on them."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable


SOURCE_HELP = "A table (image,tags,labels), a folder, a photo, COCO JSON, LDA-C counts or a saved corpus."

Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")]
Source = Annotated[Path, Argument(metavar="SOURCE", help=SOURCE_HELP)]
MaybeSource = Annotated[Path | None, Argument(metavar="[SOURCE]", help="By default, the training photos.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Features = Annotated[
    str | None, Option(help="dense-sift+color (default), dense-sift, sift, affine-sift or dinov2[:MODEL].")
]
Words = Annotated[int | None, Option(help="How many kinds of patch (visual words) to tell apart.")]
Seed = Annotated[int, Option(help="The same seed and settings give the same result.")]
Jobs = Annotated[int, Option(help="Threads; -1 is every core.")]
Readout = Annotated[str, Option(help="best, or paper for the papers' own, less accurate formulas.")]
Skip = Annotated[bool, Option("--skip-unreadable", help="Name the photos that cannot be read, and go on.")]
FolderLabels = Annotated[bool, Option("--folder-labels", help="A photo's category is its subfolder.")]

say = logging.getLogger("tagtopics").info


def open_model[Kind](path: Path, kind: "Callable[..., Kind]") -> Kind:
    """The saved model, which must be of the class `kind`, such as `Searches`. mypy wants no abstract `type` here."""
    from ..corpus import Corpus
    from ..estimators.loading import MODELS, load

    assert isinstance(kind, type)
    if isinstance(model := load(path), Corpus):
        raise InputError(f"{path} is a corpus, not a model. Run `tagtopics train` on it first.")
    if not issubclass(type(model), kind):
        able = ", ".join(name for name, other in MODELS.items() if issubclass(other, kind))
        raise InputError(f"{path} is a model of the kind {model.name}; this command needs one of: {able}.")
    return model


def check_output(output: Path, kind: str | None, *inputs: Path | None) -> None:
    """Before any work: the file can be written, and would replace nothing but an earlier file of its own `kind`."""
    from .. import archive

    folder = output.resolve().parent
    if output.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{output}: cannot write here; give a file name in a folder that exists.")
    if not output.exists():
        return
    if any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command. Choose another name for the output.")
    if output.stat().st_size and (kind is None or archive.kind(output) != kind):
        raise InputError(
            f"{output} exists{f' and is not a tagtopics {kind}' * bool(kind)}. Choose another name, or remove it."
        )
