"""The first part of a build, before any training: selects the replies and makes the dataset."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rejoinder.text.topics import Topic
from rejoinder.vectors import Floats
from rejoinder_build.corpus import Conversation, Corpus
from rejoinder_build.indexing.calibration import hold_out
from rejoinder_build.replies.dialogues import Dialogue, as_read, without_look_ups
from rejoinder_build.replies.groups import Embed
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.rows import SelectedReplies
from rejoinder_build.replies.selection import select_replies
from rejoinder_build.replies.uses import Use
from rejoinder_build.reuse import reused_embeddings
from rejoinder_build.strategy import BuildStrategy, Dataset
from rejoinder_build.training.base_model import BaseModel, choose_base_model

# Some apps send no tool results, so one conversation in this many is also learnt without them.
_WITHOUT_LOOK_UPS_EVERY = 6


@dataclass(frozen=True)
class BuildConfig:
    corpus: Corpus
    valid: Corpus = field(default_factory=Corpus)  # held out in place of a part of the corpus
    silence: Sequence[str] = ()  # examples of the messages that get no suggestion
    keep_all: bool = False  # keep every reply as written, with no templates and no privacy rule
    model: Path | None = None  # a release whose encoders are reused
    base_model: str | None = None
    seed: int = 0
    approved_only: bool = False  # learn from the logs, but offer approved answers alone
    usage: dict[str, int] = field(default_factory=dict)  # times sent, by reply id
    strategy: Callable[[Dataset], BuildStrategy] = BuildStrategy
    allowed_topics: Sequence[Topic] = ()  # the built-in topics that are not silenced

    def dataset(self) -> Dataset:
        return prepare(self).dataset


class Prepared(NamedTuple):
    logs: Logs
    replies: SelectedReplies
    dataset: Dataset
    held_out: Sequence[Conversation]  # as they were logged


def prepare(config: BuildConfig, embed: Embed | None = None) -> Prepared:
    """`embed` tells which sentences mean the same. By default the base model does."""
    logs = Logs(config.corpus, config.keep_all)
    texts = logs.public_texts()

    @cache
    def base_model() -> BaseModel:
        name = config.base_model or choose_base_model(texts, logs.languages)
        return BaseModel(name, texts, logs.languages)

    def default_embed(sentences: Sequence[str]) -> Floats:
        if config.model:
            return reused_embeddings(config.model, sentences)
        base = base_model()
        return base.embed([base.tokenize(sentence) for sentence in sentences]).numpy()

    replies = select_replies(
        config.corpus.answers, logs, embed or default_embed, config.approved_only, config.usage
    )
    held_out = config.valid.conversations
    if not held_out:
        _, held_out = hold_out(logs.conversations)
    training_dialogues, held_out_dialogues = _dialogues(logs, replies, held_out)
    dataset = Dataset(
        base=base_model,
        texts=texts,
        languages=logs.languages,
        training=training_dialogues,
        held_out=held_out_dialogues,
        seed=config.seed,
        templates=() if config.keep_all else replies.rows,
        questions=_questions_of_unlogged_answers(replies),
    )
    return Prepared(logs, replies, dataset, held_out)


def _dialogues(
    logs: Logs, replies: SelectedReplies, held_out: Sequence[Conversation]
) -> tuple[list[Dialogue], list[Dialogue]]:
    """The dialogues to train on, and those that are held out."""
    uses: defaultdict[int, dict[int, Use]] = defaultdict(dict)  # by `id`, and then by position
    for use in logs.uses:
        uses[id(logs.conversations[use.conversation])][use.position] = use
    held_out_ids = {id(conversation) for conversation in held_out}
    training = []
    for number, conversation in enumerate(logs.conversations):
        if id(conversation) in held_out_ids:
            continue
        own_uses = uses[id(conversation)]
        training.append(as_read(conversation, replies, own_uses))
        has_results = any(turn.role == "tool" for turn in conversation.turns)
        if has_results and number % _WITHOUT_LOOK_UPS_EVERY == 0:
            training.append(without_look_ups(conversation, replies, own_uses))
    return training, [as_read(each, replies, uses[id(each)]) for each in held_out]


def _questions_of_unlogged_answers(replies: SelectedReplies) -> list[str]:
    logged = {row.entry.id for row in replies.rows}
    questions: list[str] = []
    for entry in replies.approved:
        if entry.id not in logged:
            questions += entry.examples
    return questions
