"""`rejoinder build`, from files to a release."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch

from rejoinder.errors import InputError
from rejoinder.release.blobs import NetworkKind
from rejoinder.release.calibration import Calibration
from rejoinder.release.catalogue import write_shards
from rejoinder.release.folder import ReleaseFolder, new_release
from rejoinder.release.format_1 import encoder_kind
from rejoinder.release.manifest import FORMAT_VERSION, Manifest
from rejoinder.release.thresholds import CURRENT
from rejoinder.text.normalising import normalise, reply_id, words
from rejoinder_build.corpus import Corpus
from rejoinder_build.indexing.calibration import CONVERSATION_PRIOR, THRESHOLD, hold_out
from rejoinder_build.indexing.faq_index import build_faq_index
from rejoinder_build.indexing.input_filter import build_input_filter
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.replies.privacy import PrivacyScreen
from rejoinder_build.replies.selection import Replies, entry_of, select_replies, write_review
from rejoinder_build.strategy import BuildStrategy, Dataset
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.vocabulary import detect_language

# Answers are pinned, so a longer list than this goes to the clusters alone, where there are any.
_MAX_PINNED_LIST = 2000


@dataclass(frozen=True)
class BuildConfig:
    corpus: Corpus
    valid: Corpus = field(default_factory=Corpus)
    silence: Sequence[str] = ()
    keep_all: bool = False
    model: Path | None = None
    base_model: str | None = None
    seed: int = 0
    strategy: Callable[[Dataset], BuildStrategy] = BuildStrategy

    def dataset(self) -> Dataset:
        texts = list(dict.fromkeys(self.corpus.texts()))
        training, held_out = self.corpus.conversations, self.valid.conversations
        if not held_out:
            training, held_out = hold_out(training)
        return Dataset(
            self.base_model, texts, detect_language(texts), training, held_out, self.seed
        )


class Built(NamedTuple):
    manifest: Manifest
    replies: Replies


class Encoders(NamedTuple):
    base_model: str
    # Trained later, together with its answers, unless it is reused.
    question: BaseModel | bytes
    question_tokenizer: bytes
    # The kind, the model and its tokenizer.
    conversation: tuple[NetworkKind, bytes, bytes] | None
    prior: Calibration


def build(config: BuildConfig, out: Path) -> Built:
    with new_release(out) as folder:
        random.seed(config.seed)
        torch.manual_seed(config.seed)
        screened = config.corpus.conversations and not config.keep_all
        screen = PrivacyScreen(config.corpus.conversations) if screened else None
        replies = select_replies(config.corpus, screen)
        if replies.held_back:
            write_review(replies.held_back.values(), folder.held_back)
        manifest = _fill(folder, config, replies, screen)
        folder.seal(manifest)
    return Built(manifest, replies)


def _fill(
    folder: ReleaseFolder, config: BuildConfig, replies: Replies, screen: PrivacyScreen | None
) -> Manifest:
    corpus, valid, dataset = config.corpus, config.valid, config.dataset()
    strategy = config.strategy(dataset)
    encoders = _reuse(ReleaseFolder(config.model)) if config.model else _train(strategy)

    answers, conversations = corpus.answers, None
    if encoders.conversation:
        listed = [answer for answer in answers if not answer.examples]
        if len(listed) > _MAX_PINNED_LIST:
            answers = [answer for answer in answers if answer.examples]
        entries = {entry.id: entry for entry in [*replies.spoken(), *map(entry_of, listed)]}
        if entries:
            network = folder.put_network(*encoders.conversation)
            store = ReplyStore(folder, network, list(entries.values()), encoders.prior)
            conversations = strategy.build_index(store)
    elif replies.logged:
        raise InputError(
            f"{config.model} was built without conversations, so --model cannot encode these"
            if config.model
            else "no conversation has a reply that follows another message"
        )

    messages = (c.turns[i - 1].text for c in dataset.training for i in c.call_positions())
    faq_index, silenced = build_faq_index(
        folder,
        encoders.question,
        encoders.question_tokenizer,
        answers,
        [example for answer in valid.answers for example in answer.examples],
        config.silence,
        list(dict.fromkeys(messages)) or [entry.text for entry in replies.logged.values()],
    )
    approved = {
        w for text in Corpus(answers=corpus.answers).texts() for w in words(normalise(text))
    }
    input_filter = build_input_filter(
        dataset.texts,
        dataset.language,
        lambda word: not screen or word in approved or not screen.reason(word),
        _answered_messages(corpus, replies, screen),
        silenced,
    )
    offered = list(replies.offered().values())
    return Manifest(
        format_version=FORMAT_VERSION,
        base_model=encoders.base_model,
        replies=len(offered),
        threshold=THRESHOLD,
        thresholds=CURRENT,
        gate=folder.put("blobs", input_filter.to_blob()),
        answers=faq_index,
        conversations=conversations,
        catalogue=[folder.put("private", shard).sha256 for shard in write_shards(offered)],
    )


def _reuse(release: ReleaseFolder) -> Encoders:
    manifest = release.manifest()
    stored = manifest.conversations
    return Encoders(
        manifest.base_model,
        *release.read_network(manifest.answers.encoder),
        (encoder_kind(stored.encoder, release.read), *release.read_network(stored.encoder))
        if stored
        else None,
        stored.scale if stored else CONVERSATION_PRIOR,
    )


def _train(strategy: BuildStrategy) -> Encoders:
    base, conversation = strategy.base, None
    if strategy.dataset.dialogues():
        conversation = strategy.encoder_kind, strategy.train_encoder(), strategy.lexicon.tokenizer
    return Encoders(base.name, base, base.tokenizer, conversation, CONVERSATION_PRIOR)


def _answered_messages(
    corpus: Corpus, replies: Replies, screen: PrivacyScreen | None
) -> Iterator[str]:
    """A fingerprint could confirm a guess at a message, so private ones are left out."""
    for answer in corpus.answers:
        yield from answer.examples
    for conversation in corpus.conversations:
        for position in filter(None, conversation.reply_positions()):
            message, reply = conversation.turns[position - 1 : position + 1]
            is_private = screen is not None and screen.reason(message.text)
            if not is_private and reply_id(reply.text) not in replies.held_back:
                yield message.text
