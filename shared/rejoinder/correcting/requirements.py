"""Proposes what a call must have for a corrected reply to be true in it too."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from rejoinder.correcting.placeholders import CallValues, Template
from rejoinder.release.rules import Expected, Rules
from rejoinder.retrieval.transcript import spoken
from rejoinder.text import states
from rejoinder.text.details import MOST_PLAIN_DIGITS
from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.records import ARGUMENTS, AS_ASKED, EACH, says_something
from rejoinder.text.spans import words_of
from rejoinder.text.support import is_claim

_STATUS_WORDS = 3  # at most


def rules_for(
    values: CallValues, template: Template, known: Rules, waived: Collection[str] = ()
) -> Rules:
    """`known` are the rules of the reply that was picked, or else of the one it replaces.

    `waived` are the fields that the owner lets differ.
    """
    sources = [source for own in template.sources.values() for source in own]
    stated = {source.key for source in sources if source.kind == "field"}
    said = {*words_of(PLACEHOLDER.sub(" ", template.text))}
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
    conditions = [each for each in _conditions(values, stated, said) if each[0] not in waived]
    tools = (view.record.tool,) if view.record.tool else ()
    expected = Expected(view.age, tools, tuple(conditions))
    has_second = any(source.record for source in sources)
    return replace(rules, records=(expected, *known.records[1 : 1 + has_second]))


def _conditions(
    values: CallValues, stated: set[str], said: set[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """One example cannot show which fields matter, so all that could must be as they were."""
    for key, value in values.fields.items():
        sort = states.sort_of(value)
        if key.startswith(f"{ARGUMENTS}.") and key not in stated:
            continue
        if key.endswith(EACH):
            yield key, (value if value in ("0", "1") else states.SEVERAL,)
        elif key not in stated and _could_matter(values, key, said):
            yield key, (states.wording_of(value),)
        elif sort != states.TEXT or key in stated:
            yield key, (sort,)


def _could_matter(values: CallValues, key: str, said: set[str]) -> bool:
    """Whether the very value could decide if the reply is true."""
    value, schema = values.fields[key], values.schema
    words = words_of(value)
    if value in states.FLAGS or key in schema.status_keys or key.endswith(AS_ASKED):
        return True
    if words and said.issuperset(words):
        return True
    is_new = key not in (schema.names or ())
    if value.isdecimal():
        is_named = any(len(word) > 3 and word in said for word in spoken(key).split())
        return len(value) <= MOST_PLAIN_DIGITS and (is_new or is_named)
    return is_new and len(words) <= _STATUS_WORDS and says_something(key, value)
