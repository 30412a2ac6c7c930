"""What a message must say, or must not, for an approved answer to apply to it."""

from pydantic import Field

from rejoinder.lazy import cached_property
from rejoinder.release.blobs import Frozen
from rejoinder.text.details import Details, Stance


class Conditions(Frozen):
    # Codes and names that tell its questions apart from near-identical ones of other answers.
    required: list[str] = Field(default=[])
    # Terms that only those other questions have, such as a longer name or the reverse order.
    excluded: list[str] = Field(default=[])
    # A message that has a detail of one of these kinds must have one of these values.
    values: dict[str, list[str]] = Field(default={})
    # The stances that its own questions take.
    stances: list[Stance] = Field(default=[])
    # Its questions are thanks or greetings, so it does not answer a complaint.
    is_for_courtesy: bool = False
    # The languages of its questions, in a release that has several.
    languages: list[str] = Field(default=[])

    def has_details(self) -> bool:
        return bool(self.required or self.excluded or self.values)

    def fit(self, details: Details) -> bool:
        if not details.terms.issuperset(self.required):
            return False
        for kind, allowed in self.values.items():
            given = details.kinds.get(kind)
            if given and given.isdisjoint(allowed):
                return False
        return details.terms.isdisjoint(self.excluded)

    def suit(self, rejection: Stance | None) -> bool:
        """Whether the answer is meant for a message that takes this stance.

        An answer on how to stop e-mails suits "I don't want your e-mails", which rejects them. It
        does not suit "I don't want to stop".
        """
        return rejection in self.stances or (rejection == "rejects" and "stops" in self.stances)


NONE = Conditions()


class AnswerConditions(Frozen):
    by_id: dict[str, Conditions] = Field(default={})
    # The names of countries in the release's language.
    places: list[str] = Field(default=[])

    @cached_property
    def place_names(self) -> frozenset[str]:
        return frozenset(self.places)
