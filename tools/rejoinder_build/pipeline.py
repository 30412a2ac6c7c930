"""`rejoinder build`, from files to a release."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch

from rejoinder.catalogue import write_shards
from rejoinder.errors import InputError
from rejoinder.folder import ReleaseFolder, new_release
from rejoinder.manifest import FORMAT_VERSION, Manifest
from rejoinder.tokens import Tokens
from rejoinder_build.answer_side import build_answer_side
from rejoinder_build.base_model import BaseModel, choose_base_model
from rejoinder_build.calibration import CONVERSATION_PRIOR, THRESHOLD, hold_out
from rejoinder_build.conversation_side import build_conversation_side
from rejoinder_build.conversation_training import ConversationTrainer
from rejoinder_build.corpus import Conversation, Corpus
from rejoinder_build.gatekeeping import build_gate
from rejoinder_build.privacy import PrivacyScreen
from rejoinder_build.replies import Replies, entry_of, select_replies, write_review
from rejoinder_build.vocabulary import detect_language

# Answers are pinned, so a longer list than this goes to the clusters alone, where there are any.
_MAX_PINNED_LIST = 2000


@dataclass(frozen=True)
class Recipe:
    corpus: Corpus
    valid: Corpus = field(default_factory=Corpus)
    silence: Sequence[str] = ()
    keep_all: bool = False
    model: Path | None = None
    base_model: str | None = None
    seed: int = 0


class Built(NamedTuple):
    manifest: Manifest
    replies: Replies


class Encoders(NamedTuple):
    base_model: str
    tokenizer: bytes
    conversation: bytes | None
    # The question encoder is trained later, together with its answers, unless it is reused.
    question: BaseModel | bytes


def build(recipe: Recipe, out: Path) -> Built:
    with new_release(out) as folder:
        random.seed(recipe.seed)
        torch.manual_seed(recipe.seed)
        screened = recipe.corpus.conversations and not recipe.keep_all
        screen = PrivacyScreen(recipe.corpus.conversations) if screened else None
        replies = select_replies(recipe.corpus, screen)
        if replies.held_back:
            write_review(replies.held_back.values(), folder.held_back)
        manifest = _fill(folder, recipe, replies, screen)
        folder.seal(manifest)
    return Built(manifest, replies)


def _fill(
    folder: ReleaseFolder, recipe: Recipe, replies: Replies, screen: PrivacyScreen | None
) -> Manifest:
    corpus, valid = recipe.corpus, recipe.valid
    texts = list(dict.fromkeys(corpus.texts()))
    language = detect_language(texts)
    training, held_out = corpus.conversations, valid.conversations
    if not held_out:
        training, held_out = hold_out(training)
    reused = ReleaseFolder(recipe.model) if recipe.model else None
    encoders = _reuse(reused) if reused else _train(recipe.base_model, texts, language, training)
    tokens = Tokens(encoders.tokenizer)

    answers, conversations = corpus.answers, None
    if encoders.conversation:
        listed = [answer for answer in answers if not answer.examples]
        if len(listed) > _MAX_PINNED_LIST:
            answers = [answer for answer in answers if answer.examples]
        entries = {entry.id: entry for entry in [*replies.spoken(), *map(entry_of, listed)]}
        earlier = reused and reused.manifest().conversations
        conversations = entries and build_conversation_side(
            folder,
            encoders.conversation,
            tokens,
            list(entries.values()),
            training,
            held_out,
            earlier.scale if earlier else CONVERSATION_PRIOR,
            recipe.seed,
        )
    elif replies.logged:
        raise InputError(
            f"{recipe.model} was built without conversations, so --model cannot encode these"
            if reused
            else "no conversation has a reply that follows another message"
        )

    messages = (c.turns[i - 1].text for c in training for i in c.call_positions())
    answer_side, silenced = build_answer_side(
        folder,
        encoders.question,
        tokens,
        answers,
        [example for answer in valid.answers for example in answer.examples],
        recipe.silence,
        list(dict.fromkeys(messages)) or [entry.text for entry in replies.logged.values()],
    )
    gate = build_gate(corpus, texts, language, replies, screen, silenced)
    offered = list(replies.offered().values())
    return Manifest(
        format_version=FORMAT_VERSION,
        base_model=encoders.base_model,
        replies=len(offered),
        threshold=THRESHOLD,
        tokenizer=folder.put("blobs", encoders.tokenizer),
        gate=folder.put("blobs", gate.to_blob()),
        answers=answer_side,
        conversations=conversations or None,
        catalogue=[folder.put("private", shard).sha256 for shard in write_shards(offered)],
    )


def _reuse(release: ReleaseFolder) -> Encoders:
    manifest = release.manifest()
    return Encoders(
        manifest.base_model,
        release.read(manifest.tokenizer),
        release.read(manifest.conversations.encoder) if manifest.conversations else None,
        release.read(manifest.answers.encoder),
    )


def _train(
    name: str | None, texts: Sequence[str], language: str, conversations: Sequence[Conversation]
) -> Encoders:
    name = name or choose_base_model(texts, language)
    base = BaseModel(name, texts, language)
    dialogues = [conversation for conversation in conversations if len(conversation.turns) > 1]
    model = ConversationTrainer(base, dialogues).train() if dialogues else None
    # A folder's path is the owner's business, and every device reads the manifest.
    return Encoders(Path(name).name, base.tokenizer, model, base)
