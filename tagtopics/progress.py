"""Progress bars, on standard error, for work that lasts more than a moment. TQDM_DISABLE=1 turns them off."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

Advance = Callable[[float], None]  # told how much more work is done


def _bar(items: Iterable | None, what: str, total: int | None) -> "tqdm":
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 5
    form = "{desc}: {percentage:3.0f}% |{bar}| {elapsed}, about {remaining} left"
    return tqdm(items, what, total, leave=False, delay=2, mininterval=interval, smoothing=0.05, bar_format=form)


def track[Item](items: Iterable[Item], what: str, total: int | None = None) -> Iterable[Item]:
    return _bar(items, what, total)


class _Advance:
    def __init__(self, bar: "tqdm | None" = None) -> None:
        self.bar, self.over = bar, False

    def __reduce__(self) -> tuple:
        """A joblib worker in another process has no bar."""
        return _Advance, ()

    def __call__(self, amount: float) -> None:
        if self.over:
            raise KeyboardInterrupt
        if self.bar is not None:
            self.bar.update(min(amount, self.bar.total - self.bar.n))


@contextmanager
def counter(what: str, total: int) -> Iterator[Advance]:
    """For work on threads: they call `advance(amount)`, which also stops them once the caller has left."""
    with _bar(None, what, total) as bar:
        advance = _Advance(bar)
        try:
            yield advance
        finally:
            advance.over = True
