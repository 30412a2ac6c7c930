"""A draft that starts with "/" looks an approved answer up by its names and its words."""

from operator import itemgetter
from typing import NamedTuple, Self

from rejoinder.release.macros import Macro
from rejoinder.text.normalising import normalise, words

SEARCH_MARK = "/"

_MOST_WORDS = 12
_READ_CHARACTERS = 200


class _Entry(NamedTuple):
    """A macro's texts. Each word has a space before it, so a search finds only starts of words."""

    macro: Macro
    short_code: str
    fields: list[str]  # the one that says most comes last

    @classmethod
    def of(cls, macro: Macro) -> Self:
        texts = macro.reply.text, macro.keywords, macro.title, macro.short_code
        return cls(macro, _as_words(macro.short_code), [_as_words(text) for text in texts])

    def weight(self, start: str) -> int:
        """Higher for a more telling field that has a word with this start, and 0 for none."""
        weights = (weight for weight, field in enumerate(self.fields, 1) if start in field)
        return max(weights, default=0)


class MacroSearch:
    def __init__(self, macros: list[Macro]) -> None:
        self._entries = [_Entry.of(macro) for macro in macros]

    def __call__(self, draft: str) -> list[Macro]:
        """The macros in which each typed word starts some word, best first."""
        query = _as_words(draft[:_READ_CHARACTERS])
        starts = [f" {word}" for word in query.split()[:_MOST_WORDS]]
        found = []
        for entry in self._entries:
            weights = [entry.weight(start) for start in starts]
            if all(weights):
                is_its_code = bool(query) and entry.short_code == query
                found.append((is_its_code, sum(weights), entry.macro))
        found.sort(key=itemgetter(0, 1), reverse=True)
        return [macro for *_, macro in found]


def _as_words(text: str) -> str:
    return "".join(f" {word}" for word in words(normalise(text)))
