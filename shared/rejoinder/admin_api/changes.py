"""How the admin API describes a change: its effect, its proposals and its history."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.text.messages import Role, Turns

MAX_CHANGED_CALLS = 200

ChangeState = Literal["standing", "undone", "overwritten"]


class Said(BaseModel):
    role: Role
    content: str

    @classmethod
    def all_of(cls, turns: Turns) -> list[Self]:
        return [cls(role=turn.role, content=turn.text) for turn in turns]


class First(BaseModel):
    id: str
    text: str


class ChangedCall(BaseModel):
    messages: list[Said]
    before: First | None = Field(description="Its first suggestion now.")
    after: First | None

    def is_reworded(self) -> bool:
        return bool(self.before and self.after and self.before.id == self.after.id)


class Effect(BaseModel):
    replayed: int = Field(default=0, description="How many calls were tried.")
    total: int = Field(default=0, description="How many of them would change.")
    changed: list[ChangedCall] = Field(default=[], description=f"{MAX_CHANGED_CALLS} at most.")
    near: list[list[Said]] = Field(
        default=[], description="The calls most like the change among those that it does not reach."
    )


class ProposedPlaceholder(BaseModel):
    text: str
    name: str | None = Field(description="Null for a customer's detail that none can stand for.")
    is_used: bool


class ProposedCondition(BaseModel):
    field: str
    value: str
    is_required: bool
    is_private: bool = Field(description="Few customers had it, so it is required only if asked.")


class Proposals(BaseModel):
    placeholders: list[ProposedPlaceholder] = []
    conditions: list[ProposedCondition] = []


class Corrected(Effect, Proposals):
    reply: ReplyInfo
    replaces: ReplyInfo | None = Field(
        description="The reply whose place it takes at this point, whatever the customer's words."
    )


class StoredCorrection(BaseModel):
    messages: list[Said] = Field(description="The conversation that was corrected.")
    by_words: bool
    withheld_for: list[str] = Field(
        default=[], description="The customer's details in its reply, which keep it from devices."
    )
    at: float = Field(description="In seconds since 1970.")


class ReplyEvent(BaseModel):
    id: str
    did: list[str] = Field(description="Such as added, reworded, removed or corrected.")
    before: str | None = Field(description="Its text, if it had one.")
    after: str | None
    questions: list[str] = Field(
        default=[], description="What the customer wrote, in each correction made or dropped."
    )


class PastChange(BaseModel):
    id: str
    at: float = Field(description="In seconds since 1970.")
    total: int = Field(description="How many replies it changed.")
    replies: list[ReplyEvent] = Field(description="The first few.")
    state: ChangeState
