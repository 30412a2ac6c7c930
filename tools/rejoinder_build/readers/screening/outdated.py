"""Marks the logged replies that state a fact which has since changed.

Such a reply is never offered, however often it was sent, and it does not count towards the privacy
rule. It stays in its conversation, corrected, so that the build learns which questions the current
wording answers. An approved answer is never outdated.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.signatures import is_courtesy
from rejoinder_build.corpus import Answer, Conversation, FileSummary
from rejoinder_build.readers.screening.replacements import (
    LEAST_CUSTOMERS,
    LEAST_USES,
    Replacement,
    contradicted,
    restates,
    superseded,
)
from rejoinder_build.readers.screening.statements import (
    Fact,
    Occurrence,
    Statement,
    sentences_in,
    values_in,
)
from rejoinder_build.readers.screening.texts import count_replies

_Metadata = tuple[tuple[str, str], ...]
_Sentences = dict[str, list[str]]  # by the reply that they are in

# With more distinct sentences than this, only the repeated ones are compared with the answers.
_MOST_COMPARED = 20_000
_STAND_IN = "Xxxx"  # It takes a placeholder's place, and looks like a name in a greeting.


def mark_outdated(
    logs: Sequence[Conversation], answers: Sequence[Answer], summaries: Mapping[str, FileSummary]
) -> None:
    # Conversations with different metadata are judged apart, since two brands' facts may differ.
    by_metadata: defaultdict[_Metadata, list[Conversation]] = defaultdict(list)
    for conversation in logs:
        if answers or conversation.times:
            metadata = tuple(sorted(conversation.metadata.items()))
            by_metadata[metadata].append(conversation)
    if not by_metadata:
        return
    answer_statements = [_statements_of(answer) for answer in answers]
    for metadata, conversations in by_metadata.items():
        approved = []
        for answer, statements in zip(answers, answer_statements, strict=True):
            if _applies(answer, metadata):
                approved += statements
        for use, replacement in _outdated_uses(conversations, approved):
            _mark(use, replacement.cause, summaries)
            _correct(use, replacement.new)


def _mark(use: Occurrence, cause: str, summaries: Mapping[str, FileSummary]) -> None:
    if use.position not in use.conversation.outdated:
        use.conversation.outdated.add(use.position)
        turn = use.conversation.turns[use.position]
        summaries[turn.source.file].drop(cause, turn.source, turn.text)


def _correct(use: Occurrence, new: Statement) -> None:
    """Puts in the new sentence, or the encoder would learn the old one as its rival."""
    if 0 < new.customers < LEAST_CUSTOMERS:
        return  # A rare logged wording must not be spread over other customers' chats.
    text = use.conversation.turns[use.position].text
    # The first letter is not searched for, because `sentences_in` may have capitalised it.
    start = text.find(use.sentence[1:]) - 1
    if start >= 0:
        end = start + len(use.sentence)
        use.conversation.revise({use.position: f"{text[:start]}{new.text}{text[end:]}"})


def _applies(answer: Answer, metadata: _Metadata) -> bool:
    """Whether the answer is for conversations with this metadata."""
    for name, value in metadata:
        own = answer.metadata.get(name, value)
        allowed = [own] if isinstance(own, str) else own
        if value not in allowed:
            return False
    return True


def _statements_of(answer: Answer) -> list[Statement]:
    """The answer's sentences, without those that have a placeholder outside the greeting."""
    sentences = sentences_in(PLACEHOLDER.sub(_STAND_IN, answer.text))
    return [Statement(text, answer.examples) for text in sentences if _STAND_IN not in text]


def _outdated_uses(
    logs: Sequence[Conversation], approved: list[Statement]
) -> list[tuple[Occurrence, Replacement]]:
    sent = count_replies(logs)
    sentences = {reply: sentences_in(reply) for reply in sent}
    counts: Counter[str] = Counter()
    for reply, times_sent in sent.items():
        for sentence in sentences[reply]:
            counts[sentence] += times_sent
    least = 1 if approved and len(counts) <= _MOST_COMPARED else LEAST_USES
    wanted = [sentence for sentence, count in counts.items() if count >= least]
    logged = _logged_statements(logs, sentences, wanted)

    approved_facts = {statement.fact for statement in approved}
    unapproved = [statement for statement in logged if statement.fact not in approved_facts]
    replacements = list(contradicted(unapproved, approved))
    gone = {replacement.old for replacement in replacements}
    for replacement in superseded([statement for statement in logged if statement not in gone]):
        if replacement.old.fact not in approved_facts:
            replacements.append(replacement)
    if not replacements:
        return []

    uses = []
    for replacement in replacements:
        uses += [(use, replacement) for use in replacement.old.uses]
    uses += _restatements(logs, sentences, replacements, approved_facts)
    return [(use, replacement) for use, replacement in uses if not _has_both(use, replacement)]


def _logged_statements(
    logs: Sequence[Conversation], sentences: _Sentences, wanted: list[str]
) -> list[Statement]:
    """A statement with its uses for each general fact among the wanted sentences."""
    by_fact: dict[Fact, Statement] = {}
    by_text: dict[str, Statement] = {}
    for text in wanted:
        if not is_courtesy(text):
            statement = Statement(text)
            by_text[text] = by_fact.setdefault(statement.fact, statement)
    if not by_text:
        return []
    for conversation in logs:
        for position in conversation.reply_positions():
            for text in sentences[conversation.turns[position].text]:
                if text in by_text:
                    by_text[text].uses.append(Occurrence(conversation, position, text))
    return [statement for statement in by_fact.values() if statement.is_general()]


def _has_both(use: Occurrence, replacement: Replacement) -> bool:
    """Whether the reply gives the new values too, as "It was 60 days. It is 14 days now" does."""
    fresh = set(replacement.new.values) - set(replacement.old.values)
    reply = use.conversation.turns[use.position].text
    return bool(fresh) and fresh <= set(values_in(reply))


def _restatements(
    logs: Sequence[Conversation],
    sentences: _Sentences,
    replacements: list[Replacement],
    approved_facts: set[Fact],
) -> Iterator[tuple[Occurrence, Replacement]]:
    """Other uses of an old amount: in a rarer sentence, or to a customer who had quoted it."""
    by_old_value: defaultdict[str, list[Replacement]] = defaultdict(list)
    for replacement in replacements:
        for value in set(replacement.old.values) - set(replacement.new.values):
            by_old_value[value].append(replacement)
    suspects = {reply: _with_old_values(own, by_old_value) for reply, own in sentences.items()}
    for conversation in logs:
        for position in conversation.reply_positions():
            for sentence, replacement in suspects[conversation.turns[position].text]:
                use = Occurrence(conversation, position, sentence)
                is_approved = Statement(sentence).fact in approved_facts
                if not is_approved and restates(use, replacement.old):
                    yield use, replacement


def _with_old_values(
    sentences: list[str], by_old_value: Mapping[str, list[Replacement]]
) -> list[tuple[str, Replacement]]:
    found = []
    for sentence in sentences:
        for value in values_in(sentence):
            for replacement in by_old_value.get(value, ()):
                found.append((sentence, replacement))
    return found
