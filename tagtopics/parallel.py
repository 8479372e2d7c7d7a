"""Work side by side, through joblib. Threads suffice, as JAX, OpenCV, Pillow and BLAS all release the GIL."""

from collections.abc import Callable, Iterable, Iterator

from .errors import InputError, check_number


def n_threads(n_jobs: int | None) -> int:
    """As in scikit-learn: -1 is every core, and None is one."""
    from joblib import effective_n_jobs

    if n_jobs is not None:
        check_number("n_jobs", n_jobs, -1024, 1024, whole=True)
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Use -1 for every core.")
    return effective_n_jobs(n_jobs)


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """`map`, in order, reading only a little ahead."""
    from joblib import Parallel, delayed

    return Parallel(n_threads(n_jobs), backend="threading", return_as="generator")(map(delayed(function), items))


def spread[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """`in_threads`, unless the user has chosen processes or a cluster with `joblib.parallel_config`."""
    from joblib import Parallel, delayed

    return Parallel(n_threads(n_jobs), prefer="threads", return_as="generator")(map(delayed(function), items))
