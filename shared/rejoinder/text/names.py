"""The given name and the surname in a person's full name, as help desks store it."""

from collections.abc import Mapping
from typing import NamedTuple

from rejoinder.text.normalising import word_set

_TITLES = word_set(
    "mr mrs ms mx miss dr prof professor doctor sir dame rev herr frau mme mlle sr sra srta dra"
)
# What may follow a comma without being a given name.
_SUFFIXES = word_set("jr sr ii iii iv phd md mba esq inc ltd llc")
_FILLED_FROM = {"full_name": ["name"], "agent_full_name": ["agent_name", "agent"]}


class NameParts(NamedTuple):
    """A part is None where the name lacks it, or leaves it in doubt."""

    given: str | None = None
    surname: str | None = None


def parts_of_name(full_name: str) -> NameParts:
    before_comma, _, after_comma = full_name.partition(",")
    names = _names_in(before_comma)
    later_names = _names_in(after_comma)
    if not names:
        return NameParts()
    if later_names:
        # "Haddad, Noor" and "van Dijk, Eva", but "Noor Haddad, Sales" has no surname first.
        is_surname_first = all(name.islower() for name in names[:-1])
        if not is_surname_first:
            return NameParts()
        return NameParts(_unless_initial(later_names[0]), names[-1])
    if len(names) > 1:
        return NameParts(_unless_initial(names[0]), names[-1])
    # "Dr Lovelace" has no given name, and "Ada" no surname.
    is_alone = full_name.strip() == names[0]
    return NameParts(given=_unless_initial(names[0])) if is_alone else NameParts(surname=names[0])


def with_given_names(variables: Mapping[str, str]) -> dict[str, str]:
    """Adds the variables for given names that the request left out, from those for full names."""
    added: dict[str, str] = {}
    for key, value in variables.items():
        is_desks_own = key.endswith(".name")  # as in contact.name, beside contact.first_name
        keys = [key.removesuffix("name") + "first_name"] if is_desks_own else _FILLED_FROM.get(key)
        if keys and (given := parts_of_name(value).given):
            added |= dict.fromkeys(keys, given)
    return added | dict(variables)


def _names_in(text: str) -> list[str]:
    words = text.replace(",", " ").split()
    return [word for word in words if word.lower().replace(".", "") not in _TITLES | _SUFFIXES]


def _unless_initial(name: str) -> str | None:
    return None if name.endswith(".") or (len(name) == 1 and name.isupper()) else name
