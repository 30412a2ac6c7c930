"""Proposes what a call must have for a corrected reply to be true in it too."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain

from rejoinder.correcting.placeholders import CallValues, Template
from rejoinder.release.rules import Expected, Rules
from rejoinder.retrieval.transcript import spoken
from rejoinder.text import states
from rejoinder.text.details import MOST_PLAIN_DIGITS
from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.records import ARGUMENTS, AS_ASKED, EACH, says_something
from rejoinder.text.spans import words_of
from rejoinder.text.support import is_claim

_MOST_WORDS_OF_A_STATUS = 3
_SHORTEST_WORD_NAMING_A_FIELD = 4  # letters


def rules_for(
    values: CallValues, template: Template, known: Rules, waived: Collection[str] = ()
) -> Rules:
    """`known` are the rules of the reply that was picked, or else of the one it replaces.

    `waived` are the fields that the owner lets differ.
    """
    sources = list(chain.from_iterable(template.sources.values()))
    stated = {source.key for source in sources if source.kind == "field"}
    said = set(words_of(PLACEHOLDER.sub(" ", template.text)))
    rules = Rules(
        template.sources,
        # A reply that repeats a name is about it, so another conversation must have it too.
        mentions=tuple(sorted(said & values.typed_names())),
        language=values.schema.language,
        is_learnt=any(source.kind != "variable" for source in sources),
    )
    view = values.view
    is_repeated = any(value.source.kind == "field" for value in values.found_in(template.text))
    follows_look_up = values.transcript.turns[-1].role == "tool"
    if not (view and (stated or is_repeated or follows_look_up or is_claim(template.text))):
        return rules
    conditions = _conditions(values, stated, said)
    required = tuple((key, (state,)) for key, state in conditions.items() if key not in waived)
    tools = (view.record.tool,) if view.record.tool else ()
    records = [Expected(view.age, tools, required)]
    # A placeholder that was taken over from the known reply may read that reply's second record.
    if any(source.record for source in sources) and len(known.records) > 1:
        records.append(known.records[1])
    return replace(rules, records=tuple(records))


def _conditions(values: CallValues, stated: set[str], said: set[str]) -> dict[str, str]:
    """The state that each field must be in.

    One example cannot show which fields matter, so all that could must be as they were.
    """
    conditions = {}
    for key, value in values.fields.items():
        sort = states.sort_of(value)
        if key.startswith(f"{ARGUMENTS}.") and key not in stated:
            continue
        if key.endswith(EACH):  # the length of a list
            conditions[key] = value if value in ("0", "1") else states.SEVERAL
        elif key not in stated and _could_matter(values, key, said):
            conditions[key] = states.wording_of(value)
        elif sort != states.TEXT or key in stated:
            conditions[key] = sort
    return conditions


def _could_matter(values: CallValues, key: str, said: set[str]) -> bool:
    """Whether the field's exact value could decide if the reply is true."""
    value = values.fields[key]
    words = words_of(value)
    if value in states.FLAGS or key in values.schema.status_keys or key.endswith(AS_ASKED):
        return True
    if words and said.issuperset(words):
        return True
    is_new = key not in (values.schema.names or ())
    if value.isdecimal():
        shared_words = said.intersection(spoken(key).split())
        is_named = any(len(word) >= _SHORTEST_WORD_NAMING_A_FIELD for word in shared_words)
        return len(value) <= MOST_PLAIN_DIGITS and (is_new or is_named)
    return is_new and len(words) <= _MOST_WORDS_OF_A_STATUS and says_something(key, value)
