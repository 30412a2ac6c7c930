"""A release as it is held in memory: all that the stages of a call look things up in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

from rejoinder.lazy import cached_property
from rejoinder.memos import Memo
from rejoinder.models.encoders import ConversationEncoder, QuestionEncoder
from rejoinder.release.cluster import Cluster
from rejoinder.release.corrections import Correction
from rejoinder.release.macros import Macro
from rejoinder.release.manifest import ConversationIndex, Manifest
from rejoinder.release.message_model import MessageModel
from rejoinder.release.overlay import Overlay
from rejoinder.release.rules import Schema
from rejoinder.release.scorer import Scorer
from rejoinder.retrieval.correction_search import CorrectionSearch
from rejoinder.retrieval.macro_search import MacroSearch
from rejoinder.retrieval.plugins import Reranker, Router
from rejoinder.retrieval.scan import Likeness
from rejoinder.retrieval.sentences import Sentences
from rejoinder.retrieval.tracker import Tracker
from rejoinder.text.topics import SilencedTopic
from rejoinder.vectors import Int8s

_REMEMBERED_MESSAGES = 4096


@dataclass(frozen=True)
class Conversations:
    """The replies that are matched against a whole conversation."""

    manifest: ConversationIndex
    encoder: ConversationEncoder
    tracker: Tracker
    core: Cluster
    router: Router
    reranker: Reranker
    # A store that is all core is scored in full, and so is one that is searched exhaustively.
    estimates: bool
    schema: Schema
    paraphrases: Likeness
    sentences: Sentences | None = None


@dataclass(frozen=True)
class Index:
    manifest: Manifest
    scorer: Scorer
    messages: MessageModel
    answers: Cluster
    overlay: Overlay
    # Loads it on the first use: most conversation stores never need it, and it takes memory.
    question_encoder: Callable[[], QuestionEncoder]
    conversations: Conversations | None
    built_corrections: Sequence[Correction] = ()
    built_macros: Sequence[Macro] = ()

    def __post_init__(self) -> None:
        if self.has_faq or self.corrections:  # now, so that no call waits for a download
            self.question_encoder()

    def edited(self, manifest: Manifest, overlay: Overlay) -> Self:
        """The same build under other edits."""
        return replace(self, manifest=manifest, overlay=overlay)

    def without(self, removed: frozenset[str]) -> Self:
        return replace(self, overlay=replace(self.overlay, removed=self.overlay.removed | removed))

    @cached_property
    def as_built(self) -> Self:
        """The same build with no edits and no corrections."""
        return replace(self, overlay=Overlay.layered([]), built_corrections=())

    @cached_property
    def corrections(self) -> list[Correction]:
        """Those that have not been removed, the latest first."""
        every = reversed([*self.built_corrections, *self.overlay.corrections])
        offered = (each for each in every if each.id not in self.overlay.removed)
        return sorted(offered, key=lambda each: -each.made_at)

    @cached_property
    def correction_search(self) -> CorrectionSearch:
        return CorrectionSearch(self.corrections)

    @cached_property
    def macros(self) -> MacroSearch:
        """A search of the approved answers by name, with live edits applied."""
        by_id = {macro.reply.id: macro for macro in self.built_macros}
        for reply in chain(self.answers.replies(), self.overlay.answers.replies()):
            by_id.setdefault(reply.id, Macro.named_by_metadata(reply))
        macros = []
        for macro in by_id.values():
            if edited := self.overlay.apply(macro.reply):
                macros.append(macro._replace(reply=edited))
        return MacroSearch(macros)

    @cached_property
    def release(self) -> str:
        return self.manifest.release_id()

    @cached_property
    def schema(self) -> Schema:
        return self.conversations.schema if self.conversations else Schema()

    @cached_property
    def has_faq(self) -> bool:
        """Whether anything is matched against the user's message alone."""
        rows = len(self.answers) + len(self.overlay.answers) + len(self.messages.silenced.rows)
        return bool(rows) or self.conversations is None

    @cached_property
    def silence_memo(self) -> Memo[tuple[float, SilencedTopic | None]]:
        """Spares reading a conversation's earlier messages again on each call."""
        return Memo(_REMEMBERED_MESSAGES)

    @cached_property
    def answer_ids(self) -> frozenset[str]:
        """The ids of the replies that are found by a question."""
        return frozenset(reply.id for reply in self.answers.replies()) | self.overlay.added

    @cached_property
    def answer_vectors(self) -> dict[str, list[Int8s]]:
        """The question vectors of each approved answer, by its present wording."""
        rows: dict[str, list[Int8s]] = {}
        for cluster in (self.answers, self.overlay.answers):
            for reply, vector in zip(cluster.replies(), cluster.vectors, strict=True):
                text = self.overlay.wordings.get(reply.id, reply.text)
                rows.setdefault(text, []).append(vector)
        return rows
