"""Counts and samples of what a file gave."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rejoinder_build.corpus import Answer, ApprovedCorrection, Conversation, FileSummary, Item

_SAMPLES = 3


def summarise(summary: FileSummary, items: Sequence[Item]) -> None:
    """Adds the counts and a few samples of a file's items to its summary."""
    answers = [item for item in items if isinstance(item, Answer)]
    corrections = [item for item in items if isinstance(item, ApprovedCorrection)]
    conversations = [item for item in items if isinstance(item, Conversation)]
    for correction in corrections:
        if not correction.turns:
            row = correction.answer
            summary.drop("rows whose conversation is in none of the files", row.source, row.text)

    counts = _answer_counts(answers, corrections) | _conversation_counts(conversations)
    summary.counts.update({name: count for name, count in counts.items() if count})

    sampled = [item for item in items if not isinstance(item, ApprovedCorrection)]
    step = max(1, len(sampled) // _SAMPLES)
    summary.samples = list(islice(_exchanges(sampled[::step]), _SAMPLES))


def _answer_counts(answers: list[Answer], corrections: list[ApprovedCorrection]) -> dict[str, int]:
    answered = [answer for answer in answers if answer.text]
    placed = [correction for correction in corrections if correction.turns]
    return {
        "approved answers": len({answer.text for answer in answered}),
        "questions": sum(len(answer.examples) for answer in answered),
        "questions with no answer": len(answers) - len(answered),
        "replies for one point of a conversation": len(placed),
    }


def _conversation_counts(conversations: list[Conversation]) -> dict[str, int]:
    customers = set()
    replies = 0
    tool_results = 0
    for conversation in conversations:
        if conversation.customer:
            customers.add(conversation.customer)
        replies += len(conversation.reply_positions())
        for turn in conversation.turns:
            if turn.role == "tool":
                tool_results += 1
    return {
        "conversations": len(conversations),
        "customers": len(customers),
        "replies": replies,
        "tool results": tool_results,
    }


def _exchanges(items: Sequence[Conversation | Answer]) -> Iterator[tuple[str, str]]:
    """The first message of each item, with its reply."""
    for item in items:
        if isinstance(item, Answer):
            question = item.examples[0] if item.examples else ""
            yield question, item.text
        elif positions := item.call_positions():
            first = positions[0]
            yield item.turns[first - 1].text, item.turns[first].text
