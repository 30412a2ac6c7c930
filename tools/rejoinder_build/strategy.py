"""The steps of a build that can be done in more than one way. These are the default ways."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from rejoinder.release.blobs import NetworkKind
from rejoinder.release.manifest import ConversationIndex
from rejoinder_build.indexing.conversation_index import build_conversation_index
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.rows import ReplyRow
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.conversation_encoder import ConversationTrainer
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.vocabulary import Codes


class Dataset(NamedTuple):
    """What the networks learn from."""

    base: Callable[[], BaseModel]  # loaded on its first use
    texts: Sequence[str]
    languages: Codes
    training: Sequence[Dialogue]
    held_out: Sequence[Dialogue]
    seed: int
    # The stored replies, where they are few and each was sent often. The encoder learns them all.
    templates: Sequence[ReplyRow] = ()
    questions: Sequence[str] = ()  # the examples of the approved answers that the logs do not have

    def dialogues(self) -> list[Dialogue]:
        return [conversation for conversation in self.training if len(conversation.turns) > 1]


class BuildStrategy:
    encoder_kind: NetworkKind = "compiled"
    predicts_sentences = True  # if not, learnt replies are found by cosine, like all others

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @property
    def base(self) -> BaseModel:
        return self.dataset.base()

    @cached_property
    def lexicon(self) -> Lexicon:
        """The tokens and embeddings of the networks that read conversations."""
        return self.base

    def train_encoder(self) -> bytes:
        return ConversationTrainer(
            self.base,
            self.lexicon,
            self.dataset.dialogues(),
            self.dataset.templates,
            self.dataset.questions,
        ).train(self.dataset.held_out)

    def build_index(self, store: ReplyStore) -> ConversationIndex:
        dataset = self.dataset
        return build_conversation_index(store, dataset.training, dataset.languages, dataset.seed)
