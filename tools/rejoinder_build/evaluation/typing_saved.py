"""Types an agent's turn again, sentence by sentence, to see what suggestions would spare."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.splitting import split_sentences
from rejoinder_build.replies.sameness import Judge

_TYPED_WORDS = 2  # An agent who has typed more is taken to finish the sentence unaided.


class TypedSentence(NamedTuple):
    text: str
    # The characters that the agent had typed when a suggestion would do. None if none did.
    typed: int | None

    @property
    def saved(self) -> int:
        return 0 if self.typed is None else len(self.text) - self.typed


def typed_out(
    release: LocalRelease, judge: Judge, request: Request, turn: str
) -> list[TypedSentence]:
    """The turn's sentences, each with how much had to be typed before a suggestion would do."""
    values = judge.values_in(request.turns)

    def typed_before_suggestion(sentence: str, finished: str) -> int | None:
        sent = judge.read(sentence, values)
        for start in _starts(sentence):
            outcome = release.respond(request._replace(draft=finished + start))
            for suggestion in outcome.suggestions:
                next_sentence = split_sentences(suggestion.reply.text[len(finished) :])[0]
                if judge.would_do(judge.read(next_sentence, values), sent):
                    return len(start)
        return None

    sentences = []
    finished = ""
    for text in split_sentences(turn):
        sentences.append(TypedSentence(text, typed_before_suggestion(text, finished)))
        finished += f"{text} "
    return sentences


def shares_saved(sentences: Sequence[TypedSentence]) -> dict[str, float | None]:
    """The share of characters that suggestions spare, in all and with no word typed first."""
    total = sum(len(each.text) for each in sentences)
    saved = sum(each.saved for each in sentences)
    untyped = sum(each.saved for each in sentences if each.typed == 0)
    return {
        "typing_saved": saved / total if total else None,
        "typing_saved_untyped": untyped / total if total else None,
    }


def _starts(sentence: str) -> Iterator[str]:
    """What the agent has typed of the sentence at each call: nothing, and then its first words."""
    words = sentence.split()
    for count in range(min(_TYPED_WORDS + 1, len(words))):
        yield "".join(f"{word} " for word in words[:count])
