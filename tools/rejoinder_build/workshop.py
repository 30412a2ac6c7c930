"""The steps of a build that can be done in more than one way. These are the default ways."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rejoinder.manifest import Conversations
from rejoinder_build.base_model import BaseModel, choose_base_model
from rejoinder_build.conversation_side import build_conversation_side
from rejoinder_build.conversation_training import ConversationTrainer
from rejoinder_build.corpus import Conversation
from rejoinder_build.lexicon import Lexicon
from rejoinder_build.reply_store import ReplyStore


class Materials(NamedTuple):
    base_model: str | None
    texts: Sequence[str]
    language: str
    training: Sequence[Conversation]
    held_out: Sequence[Conversation]
    seed: int

    def dialogues(self) -> list[Conversation]:
        return [conversation for conversation in self.training if len(conversation.turns) > 1]


class Workshop:
    def __init__(self, materials: Materials) -> None:
        self.materials = materials

    @cached_property
    def base(self) -> BaseModel:
        name, texts, language, *_ = self.materials
        return BaseModel(name or choose_base_model(texts, language), texts, language)

    @cached_property
    def lexicon(self) -> Lexicon:
        """That of the networks that read conversations."""
        return self.base

    def train_encoder(self) -> bytes:
        return ConversationTrainer(self.base, self.lexicon, self.materials.dialogues()).train()

    def arrange(self, store: ReplyStore) -> Conversations:
        *_, training, held_out, seed = self.materials
        return build_conversation_side(store, training, held_out, seed)
