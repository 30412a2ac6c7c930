"""Types an agent's turn again, sentence by sentence, to see what suggestions would spare."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.splitting import split_sentences
from rejoinder_build.replies.sameness import Judge

_TYPED_WORDS = 2  # an agent who has typed more is taken to finish the sentence unaided


class Sentence(NamedTuple):
    text: str
    # The characters that the agent had typed when a suggestion would do. None if none did.
    typed: int | None

    @property
    def saved(self) -> int:
        return 0 if self.typed is None else len(self.text) - self.typed


def typed_out(release: LocalRelease, judge: Judge, request: Request, turn: str) -> list[Sentence]:
    values = judge.values_in(request.turns)
    sentences, finished = [], ""
    for text in split_sentences(turn):
        sent, typed = judge.read(text, values), None
        for start in _starts(text):
            outcome = release.respond(request._replace(draft=finished + start))
            added = (each.reply.text[len(finished) :] for each in outcome.suggestions)
            offered = (judge.read(split_sentences(each)[0], values) for each in added)
            if any(judge.would_do(each, sent) for each in offered):
                typed = len(start)
                break
        sentences.append(Sentence(text, typed))
        finished += f"{text} "
    return sentences


def shares_saved(sentences: Sequence[Sentence]) -> dict[str, float | None]:
    total = sum(len(each.text) for each in sentences)
    saved = sum(each.saved for each in sentences)
    untyped = sum(each.saved for each in sentences if each.typed == 0)
    return {
        "typing_saved": saved / total if total else None,
        "typing_saved_untyped": untyped / total if total else None,
    }


def _starts(sentence: str) -> Iterator[str]:
    """Nothing, and then its first words."""
    words = sentence.split()
    for count in range(min(_TYPED_WORDS + 1, len(words))):
        yield "".join(f"{word} " for word in words[:count])
