"""The language of keyword searches, such as `polar bear or (water, sunset not people)`.

From the tightest to the loosest: tags side by side, `not`, `and`, `or`, and commas, which mean "and" too. A query is
read in two steps. Its words are first grouped into the model's tags, and those are then parsed into a tree.

`report/query.js` does the same in the browser. Change both together: a test runs one table of cases through them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..spelling import fold, tidy

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 20  # of brackets and `not`s inside each other
MAX_SPAN = 12  # words and marks; a longer tag needs quotes, unless it is the whole query
N_SUGGESTIONS = 3

COMMAS = ",;\uff0c\uff1b\u060c\u061b\u3001"  # with their full-width, Arabic and ideographic forms
MARKS = f"()\uff08\uff09{COMMAS}"
OPERATORS = ("and", "or", "not", "(", ")", ",")
QUOTED = re.compile(rf""""((?:[^"]|"")+)"|\u201c([^\u201d]+)\u201d|'([^']+)'(?![^ {MARKS}])""")
PIECE = re.compile(f"{QUOTED.pattern}|[{MARKS}]|[^ {MARKS}]+")


class Query(NamedTuple):
    """A tree. `op` is "and", "or" or "not", of its `parts`; or "tag", for the vocabulary's column `tag`."""

    op: str
    parts: tuple["Query", ...] = ()
    tag: int = -1

    @classmethod
    def joining(cls, op: str, parts: Iterable["Query"]) -> "Query":
        """The "and" or the "or" of the parts, flat and without repeats, so that each tag weighs the same."""
        flat = tuple(dict.fromkeys(own for part in parts for own in (part.parts if part.op == op else [part])))
        return flat[0] if len(flat) == 1 else cls(op, flat)

    @classmethod
    def all_of(cls, columns: Iterable[int]) -> "Query":
        """The query that wants every one of these tags."""
        return cls.joining("and", (cls("tag", tag=column) for column in columns))

    @property
    def keywords(self) -> list[int]:
        """Its tags, if it simply wants them all; else none."""
        parts = self.parts if self.op == "and" else [self]
        return sorted(part.tag for part in parts) if all(part.op == "tag" for part in parts) else []


class UnknownTag(InputError):
    """A word of a query is in no tag. `suggestions` are the tags that are most like it."""

    def __init__(self, word: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(word, suggestions)
        self.word, self.suggestions = word, list(suggestions)

    def __str__(self) -> str:
        advice = f" Did you mean {' or '.join(map(repr, self.suggestions))}?" if self.suggestions else ""
        return f"The model does not know the tag {self.word!r}.{advice}"


# From words to tags


def _squeezed(text: str) -> str:
    """Equal for `polar bear`, `polar_bear`, `polar-bear` and `#polarbear`. A leading minus stays."""
    return re.sub(r"^#|(?<=.)[ _-]", "", fold(text))


def _operator(text: str) -> str | None:
    folded = fold(text)
    return "," if folded and folded in set(COMMAS) else folded if folded in OPERATORS else None


def _unquoted(text: str) -> str | None:
    quoted = QUOTED.fullmatch(text)
    return quoted and (quoted[2] or quoted[3] or quoted[1].replace('""', '"'))


class _Reading(NamedTuple):
    """One way to group the words from some place to the query's end."""

    unknown: tuple[int, ...] = ()  # the places of the words that are in no tag
    n_loose: int = 0  # tags found only when spaces and hyphens are ignored
    terms: tuple[Query | str, ...] = ()  # tags and operators

    def cost(self) -> tuple[int, int, int]:
        return len(self.unknown), self.n_loose, len(self.terms)


class _Vocabulary:
    def __init__(self, tags: tuple[str, ...]) -> None:
        self.tags = tags
        self.exact = {fold(tag): Query("tag", tag=column) for column, tag in enumerate(tags)}
        self.loose = {_squeezed(tag): query for tag, query in reversed(self.exact.items())}

    def terms(self, text: str, in_quotes: bool = False) -> tuple[Query | str, ...]:
        """The tags and operators of a text, grouped into as few as can be: so `polar bear` is one tag if it is one."""
        pieces = list(PIECE.finditer(text))
        best = {len(pieces): _Reading()}
        for start in reversed(range(len(pieces))):
            best[start] = min(self._readings(pieces, start, best, in_quotes), key=_Reading.cost)
        if best[0].unknown:
            words, place = [piece[0] for piece in pieces], best[0].unknown[0]
            raise self._unknown(words[place], " ".join(words[max(place - 1, 0) : place + 2]))
        return best[0].terms

    def _readings(
        self, pieces: list[re.Match[str]], start: int, best: dict[int, _Reading], in_quotes: bool
    ) -> Iterator[_Reading]:
        """Each way to read the piece at `start`, followed by the best reading of the rest. The first wins a tie."""

        def then(term: Query | str, end: int = start + 1, is_loose: bool = False) -> _Reading:
            return _Reading(best[end].unknown, best[end].n_loose + is_loose, (term, *best[end].terms))

        word = pieces[start][0]
        operator, phrase = None if in_quotes else _operator(word), None if in_quotes else _unquoted(word)
        neighbours = pieces[max(start - 1, 0) : start] + pieces[start + 1 : start + 2]
        is_list_item = all(_operator(piece[0]) == "," for piece in neighbours)
        if operator and not (operator.isalpha() and is_list_item and operator in self.exact):
            yield then(operator)
        if phrase and (fold(phrase) in self.exact or fold(word) not in self.exact):
            yield then(self.phrase(phrase))
        for end in range(min(start + MAX_SPAN, len(pieces)), start, -1):
            span = pieces[start].string[pieces[start].start() : pieces[end - 1].end()]
            if tag := self.exact.get(fold(span)):
                yield then(tag, end)
            elif not (operator or _operator(pieces[end - 1][0])) and (tag := self.loose.get(_squeezed(span))):
                yield then(tag, end, is_loose=True)
        rest = best[start + 1]
        yield _Reading((start, *rest.unknown), rest.n_loose, rest.terms)

    def phrase(self, text: str) -> Query:
        """What was in quotes: that tag, or else all the tags that its words make up."""
        if tag := self.exact.get(fold(text)):
            return tag
        if not (tags := [term for term in self.terms(text, in_quotes=True) if isinstance(term, Query)]):
            raise InputError("The query has empty quotation marks.")
        return Query.joining("and", tags)

    def _unknown(self, word: str, context: str) -> InputError:
        """Suggests the tags that are, or hold, the nearest words; of those, first the one most like the context."""
        if word[0] in '"\u201c':
            return InputError("The query has a quotation mark that is not closed, or that holds nothing.")
        forms = {tag: {tag, *tag.split()} for tag in self.exact}
        found = []
        for near in get_close_matches(fold(word), set().union(*forms.values()), N_SUGGESTIONS):
            holders = (tag for tag, own in forms.items() if near in own)
            found += sorted(holders, key=lambda tag: -SequenceMatcher(None, tag, fold(context), False).ratio())
        return UnknownTag(word, [self.tags[self.exact[tag].tag] for tag in dict.fromkeys(found)][:N_SUGGESTIONS])


_vocabulary = lru_cache(4)(_Vocabulary)


# From tags to a tree


class _Parser:
    """Recursive descent, with a method for each level of binding, the loosest first."""

    def __init__(self, terms: Iterable[Query | str]) -> None:
        self._terms: list[Query | str | None] = [None, *terms, None]  # None marks both ends
        self._at = 1

    @property
    def _next(self) -> Query | str | None:
        return self._terms[self._at]

    def _take(self, operator: str) -> bool:
        found = self._next == operator
        self._at += found
        return found

    def whole(self) -> Query:
        query = self._items(0)
        if self._next is not None:
            raise InputError("The query has a ')' with no '(' before it.")
        return query

    def _items(self, depth: int) -> Query:
        parts = []
        while self._next not in (None, ")"):
            if not self._take(","):
                parts.append(self._any(depth))
        if not parts and (depth or self._next is None):
            raise InputError("The query has a '(' with no tag after it." if depth else "The query has no tags.")
        return Query.joining("and", parts)

    def _any(self, depth: int) -> Query:
        parts = [self._all(depth)]
        while self._take("or"):
            parts.append(self._all(depth))
        return Query.joining("or", parts)

    def _all(self, depth: int) -> Query:
        parts = [self._one(depth)]
        while self._take("and") or self._next not in (None, ")", ",", "or"):
            parts.append(self._one(depth))
        return Query.joining("and", parts)

    def _one(self, depth: int) -> Query:
        if depth > MAX_DEPTH:
            raise InputError(f"The query is nested more than {MAX_DEPTH} deep.")
        if self._take("not"):
            inner = self._one(depth + 1)
            return inner.parts[0] if inner.op == "not" else Query("not", (inner,))
        if self._take("("):
            inner = self._items(depth + 1)
            if not self._take(")"):
                raise InputError("The query has a '(' that is not closed.")
            return inner
        tags = []
        while isinstance(tag := self._next, Query):
            tags.append(tag)
            self._at += 1
        if not tags:
            previous = self._terms[self._at - 1]
            word, side = (previous, "after") if previous in ("and", "or", "not") else (self._next, "before")
            raise InputError(f"""The query needs a tag {side} '{word}'. If that is itself a tag, write "{word}".""")
        return Query.joining("and", tags)


def parse(text: str, vocabulary: Sequence[str]) -> Query:
    """Read a query.

    Args:
        text: tags, with `and`, `or`, `not`, commas and brackets. Quotes keep a tag whole, whatever it holds; a
            quotation mark inside them is doubled. Letter case does not count.
        vocabulary: the tags that there are.

    Returns:
        The query's tree.

    Raises:
        InputError: if it is malformed, too long or too deep, or has a word that is in no tag.

    >>> parse("water polar bear", ["polar bear", "sky", "water"]).keywords
    [0, 2]
    >>> parse("sky or water", ["polar bear", "sky", "water"]).op
    'or'
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"The query is longer than the limit of {MAX_LENGTH:,} characters.")
    known, text = _vocabulary(tuple(vocabulary)), tidy(text)
    if fold(text) in known.exact and _unquoted(text) is None:
        return known.exact[fold(text)]
    return _Parser(known.terms(text)).whole()


# From a tree to scores


def added_up(scores: NDArray) -> NDArray:
    """Each row's sum, which is how the CTMB paper combines keywords."""
    return scores.sum(1)


def for_all(scores: NDArray) -> NDArray:
    """Each row's geometric mean, in which one keyword's high score cannot make up for another's absence."""
    return np.exp(np.log(scores.clip(1e-6)).mean(1))


def without(scores: NDArray) -> NDArray:
    """0 for the images that have a tag, as those score a half or more; for the others, how unlike it they look."""
    return (1 - 2 * scores).clip(0)


def score(
    query: Query,
    column: Callable[[int], NDArray],
    combine: Callable[[NDArray], NDArray] = for_all,
    negate: Callable[[NDArray], NDArray] = without,
) -> NDArray:
    """How well each image answers a query.

    "or" takes the best of its parts. "and" combines the parts that are wanted and multiplies by those that are not, so
    that an image with an unwanted tag scores 0 however well it matches the rest.

    Args:
        query: what `parse` returned.
        column: gives each image's score for one tag of the vocabulary.
        combine: from images x wanted parts to each image's score.
        negate: from the scores for a part to those for its absence.

    Returns:
        A score for each image.

    >>> sea, sky = np.array([0.9, 0.8]), np.array([0.6, 0.25])
    >>> score(parse("sea not sky", ["sea", "sky"]), [sea, sky].__getitem__).round(2).tolist()
    [0.0, 0.4]
    """
    if query.op == "tag":
        return column(query.tag)
    parts = np.column_stack([score(part, column, combine, negate) for part in query.parts])
    if query.op == "not":
        return negate(parts[:, 0])
    if query.op == "or":
        return parts.max(1)
    is_wanted = np.array([part.op != "not" for part in query.parts])
    return (combine(parts[:, is_wanted]) if is_wanted.any() else 1) * parts[:, ~is_wanted].prod(1)
