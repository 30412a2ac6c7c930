"""Counts and samples of what a file gave."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rejoinder_build.corpus import Answer, ApprovedCorrection, Conversation, FileSummary

_SAMPLES = 3


def summarise(
    summary: FileSummary, every: Sequence[Conversation | Answer | ApprovedCorrection]
) -> None:
    items = [item for item in every if not isinstance(item, ApprovedCorrection)]
    corrected = [item for item in every if isinstance(item, ApprovedCorrection)]
    for row in (row.answer for row in corrected if not row.turns):
        summary.drop("rows whose conversation is in none of the files", row.source, row.text)
    conversations = [item for item in items if isinstance(item, Conversation)]
    answers = [item for item in items if isinstance(item, Answer)]
    counts = {
        "approved answers": len({answer.text for answer in answers if answer.text}),
        "questions": sum(len(answer.examples) for answer in answers if answer.text),
        "questions with no answer": sum(not answer.text for answer in answers),
        "replies for one point of a conversation": sum(bool(row.turns) for row in corrected),
        "conversations": len(conversations),
        "customers": len({each.customer for each in conversations if each.customer}),
        "replies": sum(len(each.reply_positions()) for each in conversations),
        "tool results": sum(turn.role == "tool" for each in conversations for turn in each.turns),
    }
    summary.counts.update({name: count for name, count in counts.items() if count})
    spread = items[:: max(1, len(items) // _SAMPLES)]
    summary.samples = list(islice(_exchanges(spread), _SAMPLES))


def _exchanges(items: Sequence[Conversation | Answer]) -> Iterator[tuple[str, str]]:
    for item in items:
        if isinstance(item, Answer):
            yield "".join(item.examples[:1]), item.text
        elif positions := item.call_positions():
            yield item.turns[positions[0] - 1].text, item.turns[positions[0]].text
