"""`rejoinder build`, from files to a release."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch

from rejoinder.catalogue import write_shards
from rejoinder.errors import InputError
from rejoinder.folder import ReleaseFolder, new_release
from rejoinder.manifest import FORMAT_VERSION, Manifest, Scale
from rejoinder_build.answer_side import build_answer_side
from rejoinder_build.base_model import BaseModel
from rejoinder_build.calibration import CONVERSATION_PRIOR, THRESHOLD, hold_out
from rejoinder_build.corpus import Corpus
from rejoinder_build.gatekeeping import build_gate
from rejoinder_build.privacy import PrivacyScreen
from rejoinder_build.replies import Replies, entry_of, select_replies, write_review
from rejoinder_build.reply_store import ReplyStore
from rejoinder_build.vocabulary import detect_language
from rejoinder_build.workshop import Materials, Workshop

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
    workshop: Callable[[Materials], Workshop] = Workshop

    def materials(self) -> Materials:
        texts = list(dict.fromkeys(self.corpus.texts()))
        training, held_out = self.corpus.conversations, self.valid.conversations
        if not held_out:
            training, held_out = hold_out(training)
        return Materials(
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
    # The model and its tokenizer.
    conversation: tuple[bytes, bytes] | None
    prior: Scale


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
    corpus, valid, materials = recipe.corpus, recipe.valid, recipe.materials()
    workshop = recipe.workshop(materials)
    encoders = _reuse(ReleaseFolder(recipe.model)) if recipe.model else _train(workshop)

    answers, conversations = corpus.answers, None
    if encoders.conversation:
        listed = [answer for answer in answers if not answer.examples]
        if len(listed) > _MAX_PINNED_LIST:
            answers = [answer for answer in answers if answer.examples]
        entries = {entry.id: entry for entry in [*replies.spoken(), *map(entry_of, listed)]}
        if entries:
            network = folder.put_network(*encoders.conversation)
            store = ReplyStore(folder, network, list(entries.values()), encoders.prior)
            conversations = workshop.arrange(store)
    elif replies.logged:
        raise InputError(
            f"{recipe.model} was built without conversations, so --model cannot encode these"
            if recipe.model
            else "no conversation has a reply that follows another message"
        )

    messages = (c.turns[i - 1].text for c in materials.training for i in c.call_positions())
    answer_side, silenced = build_answer_side(
        folder,
        encoders.question,
        encoders.question_tokenizer,
        answers,
        [example for answer in valid.answers for example in answer.examples],
        recipe.silence,
        list(dict.fromkeys(messages)) or [entry.text for entry in replies.logged.values()],
    )
    gate = build_gate(corpus, materials.texts, materials.language, replies, screen, silenced)
    offered = list(replies.offered().values())
    return Manifest(
        format_version=FORMAT_VERSION,
        base_model=encoders.base_model,
        replies=len(offered),
        threshold=THRESHOLD,
        gate=folder.put("blobs", gate.to_blob()),
        answers=answer_side,
        conversations=conversations,
        catalogue=[folder.put("private", shard).sha256 for shard in write_shards(offered)],
    )


def _reuse(release: ReleaseFolder) -> Encoders:
    manifest = release.manifest()
    side = manifest.conversations
    return Encoders(
        manifest.base_model,
        *release.read_network(manifest.answers.encoder),
        release.read_network(side.encoder) if side else None,
        side.scale if side else CONVERSATION_PRIOR,
    )


def _train(workshop: Workshop) -> Encoders:
    base, conversation = workshop.base, None
    if workshop.materials.dialogues():
        conversation = workshop.train_encoder(), workshop.lexicon.tokenizer
    return Encoders(base.name, base, base.tokenizer, conversation, CONVERSATION_PRIOR)
