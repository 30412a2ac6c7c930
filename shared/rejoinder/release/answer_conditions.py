"""What a message must say, or must not, for an approved answer to apply to it."""

from pydantic import Field

from rejoinder.lazy import cached_property
from rejoinder.release.blobs import Frozen
from rejoinder.text.details import Details, Stance


class Conditions(Frozen):
    # Codes and names that part its questions from near-identical ones of other answers.
    required: list[str] = Field(default=[])
    # Terms that only those other questions have, such as a longer name or the reverse order.
    excluded: list[str] = Field(default=[])
    # A message that has a detail of one of these kinds must have one of these values.
    values: dict[str, list[str]] = Field(default={})
    # The stances that its own questions take.
    stances: list[Stance] = Field(default=[])
    # Its questions are thanks or greetings, which no complaint is.
    is_for_courtesy: bool = False
    # Those of its questions, in a release that has several.
    languages: list[str] = Field(default=[])

    def has_details(self) -> bool:
        return bool(self.required or self.excluded or self.values)

    def fit(self, details: Details) -> bool:
        if not details.terms.issuperset(self.required):
            return False
        given = ((details.kinds.get(kind), own) for kind, own in self.values.items())
        differs = any(said and said.isdisjoint(own) for said, own in given)
        return not differs and details.terms.isdisjoint(self.excluded)

    def suit(self, rejection: Stance | None) -> bool:
        """ "I don't want your emails" asks how to stop them. "I don't want to stop" does not."""
        return rejection in self.stances or (rejection == "rejects" and "stops" in self.stances)


NONE = Conditions()


class AnswerConditions(Frozen):
    by_id: dict[str, Conditions] = Field(default={})
    # The language's names of countries.
    places: list[str] = Field(default=[])

    @cached_property
    def place_names(self) -> frozenset[str]:
        return frozenset(self.places)
