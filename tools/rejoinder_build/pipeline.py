"""`rejoinder build`, from files to a release."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from rejoinder.errors import InputError
from rejoinder.loading import Models
from rejoinder.local import LocalRelease
from rejoinder.models.graphs import weights_of
from rejoinder.release.blobs import NetworkKind, sha256_of
from rejoinder.release.catalogue import write_shards
from rejoinder.release.cluster import StoredReply
from rejoinder.release.corrections import Sample, write_corrections
from rejoinder.release.folder import ReleaseFolder, new_release
from rejoinder.release.macros import Macro, write_macros
from rejoinder.release.manifest import FORMAT_VERSION, Manifest
from rejoinder.release.older_manifests import encoder_kind, scorer_of
from rejoinder.release.packing import pack
from rejoinder.release.scorer import Features, Scorer
from rejoinder.release.sentence_model import SentenceModel
from rejoinder.text.topics import Topic
from rejoinder.vectors import Floats
from rejoinder_build.corpus import Answer, Conversation, Corpus
from rejoinder_build.indexing.built_corrections import build_corrections, usual_messages
from rejoinder_build.indexing.calibration import THRESHOLD, Choice, hold_out
from rejoinder_build.indexing.danger import least_danger
from rejoinder_build.indexing.faq_index import build_faq_index
from rejoinder_build.indexing.message_model import build_message_model
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.indexing.scorer import LEAST_CHOICES, fit_scorer, held_out_calls
from rejoinder_build.indexing.self_check import narrowed
from rejoinder_build.indexing.sentence_model import build_sentence_model
from rejoinder_build.replies.dialogues import as_read, without_look_ups
from rejoinder_build.replies.groups import Embed
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.review import marked_rows, review_rows, write_review
from rejoinder_build.replies.sample import sample_of
from rejoinder_build.replies.selection import SelectedReplies, entry_of, select_replies
from rejoinder_build.replies.uses import Use
from rejoinder_build.strategy import BuildStrategy, Dataset
from rejoinder_build.training.base_model import BaseModel, choose_base_model

# Answers are pinned, so a longer list than this goes to the clusters alone, where there are any.
_MAX_PINNED_LIST = 2000
_WITHOUT_LOOK_UPS = 6  # one conversation in so many is also learnt from without its tool results


@dataclass(frozen=True)
class BuildConfig:
    corpus: Corpus
    valid: Corpus = field(default_factory=Corpus)
    silence: Sequence[str] = ()
    keep_all: bool = False
    model: Path | None = None
    base_model: str | None = None
    seed: int = 0
    approved_only: bool = False
    usage: dict[str, int] = field(default_factory=dict)  # times sent, by reply id
    strategy: Callable[[Dataset], BuildStrategy] = BuildStrategy
    allowed_topics: Sequence[Topic] = ()

    def dataset(self) -> Dataset:
        return prepare(self).dataset


class Prepared(NamedTuple):
    """All that is settled before any training."""

    logs: Logs
    replies: SelectedReplies
    dataset: Dataset
    held_out: Sequence[Conversation]  # as they were logged


class Encoders(NamedTuple):
    base_model: str
    # Trained later, together with its answers, unless it is reused.
    question: BaseModel | bytes
    question_tokenizer: bytes
    # The kind, the model and its tokenizer.
    conversation: tuple[NetworkKind, bytes, bytes] | None


class Built(NamedTuple):
    manifest: Manifest
    replies: SelectedReplies


def build(config: BuildConfig, out: Path) -> Built:
    random.seed(config.seed)
    torch.manual_seed(config.seed)
    with new_release(out) as folder:
        prepared = prepare(config)
        replies, strategy = prepared.replies, config.strategy(prepared.dataset)
        sheet = ReleaseFolder(out).held_back
        marked = marked_rows(sheet, config.corpus.files)
        rows = review_rows(replies.held_back, marked)
        if not (replies.approved or replies.rows):
            raise _nothing_to_offer(rows, sheet)
        if rows:
            write_review(rows, folder.held_back)
        manifest, questions = _assemble(folder, config, prepared, strategy)
        folder.seal(manifest)
        folder.seal(manifest := _checked(folder, prepared, manifest))
        scorer = _fitted(folder, config, prepared, manifest, questions)
        folder.seal(manifest := manifest.model_copy(update={"scorer": scorer}))
        folder.seal(manifest := _completed(folder, config, prepared, manifest))
    return Built(manifest, replies)


def prepare(config: BuildConfig, embed: Embed | None = None) -> Prepared:
    """`embed` tells which sentences mean the same. By default the base model does."""
    logs = Logs(config.corpus, config.keep_all)
    texts, languages = logs.public_texts(), logs.languages
    base = cache(
        lambda: BaseModel(
            config.base_model or choose_base_model(texts, languages), texts, languages
        )
    )
    replies = select_replies(
        config.corpus.answers,
        logs,
        embed or partial(_meanings, config, base),
        config.approved_only,
        config.usage,
    )
    uses: defaultdict[int, dict[int, Use]] = defaultdict(dict)
    for use in logs.uses:
        uses[id(logs.conversations[use.conversation])][use.position] = use
    held_out = config.valid.conversations or hold_out(logs.conversations)[1]
    unseen, training = set(map(id, held_out)), []
    for number, conversation in enumerate(logs.conversations):
        if id(conversation) not in unseen:
            training.append(as_read(conversation, replies, uses[id(conversation)]))
            has_results = any(turn.role == "tool" for turn in conversation.turns)
            if has_results and number % _WITHOUT_LOOK_UPS == 0:
                training.append(without_look_ups(conversation, replies, uses[id(conversation)]))
    used = {row.entry.id for row in replies.rows}
    dataset = Dataset(
        base,
        texts,
        languages,
        training,
        [as_read(each, replies, uses[id(each)]) for each in held_out],
        config.seed,
        () if config.keep_all else replies.rows,
        [text for entry in replies.approved if entry.id not in used for text in entry.examples],
    )
    return Prepared(logs, replies, dataset, held_out)


def _assemble(
    folder: ReleaseFolder, config: BuildConfig, prepared: Prepared, strategy: BuildStrategy
) -> tuple[Manifest, list[Choice]]:
    """Enough to answer with. Also returns what the held-out questions had to choose from."""
    logs, replies, dataset, _ = prepared
    encoders = _reuse(ReleaseFolder(config.model)) if config.model else _train(strategy)

    # A build knows what each learnt reply does. Those with like vectors may only be sent at like
    # times, so no cosine makes them paraphrases.
    paraphrases = (0.92, 0.7) if config.keep_all else (2.0, 0.85)
    answers, conversations = config.corpus.answers, None
    if encoders.conversation and replies.rows:
        network = folder.put_network(*encoders.conversation)
        predicts = strategy.predicts_sentences and network.kind == "compiled"
        learnt = replies.meanings if predicts and any(d.steps for d in dataset.training) else []
        predicted = {row for each in learnt for row in each.rows}
        rows = [row for row in replies.rows if row not in predicted]
        store = ReplyStore(folder, network, rows, paraphrases[0])
        parts = {"tool_schema": folder.put("blobs", replies.schema.to_blob())}
        if learnt:
            dialogues, names = (dataset.training, dataset.held_out), replies.schema.names or ()
            model = build_sentence_model(learnt, store.encoder, *dialogues, names)
            parts["sentences"] = folder.put("blobs", model.to_blob())
        conversations = strategy.build_index(store).model_copy(
            update={**parts, "paraphrases": paraphrases}
        )
        answers = _asked_for(answers, replies)
    elif replies.logged():
        raise InputError(
            f"{config.model} was built without conversations, so --model cannot encode these"
            if config.model
            else "no conversation has a reply that follows another message"
        )

    before = (c.turns[i - 1] for c in dataset.training for i in c.call_positions())
    faq_index, silenced, held_out = build_faq_index(
        folder,
        encoders.question,
        encoders.question_tokenizer,
        answers,
        logs.language_model,
        config.valid.answers,
        config.silence,
        list(dict.fromkeys(turn.text for turn in before if turn.role == "user"))
        or [entry.text for entry in replies.logged()],
    )
    answered = [
        *(example for answer in answers for example in answer.examples),
        *logs.public_messages([*replies.taught]),
    ]
    messages = build_message_model(logs, answered, silenced, answers, config.silence)
    scorer = Scorer.typical(
        faq_index.scale.score(THRESHOLD), faq_index.threshold, bool(conversations)
    )
    questions: list[Choice] = [
        [
            (Features(1, cosine - scorer.answer_floor, best[0][0] - cosine), ok)
            for cosine, ok in best
        ]
        for best in held_out
    ]
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        base_model=encoders.base_model,
        replies=0,
        threshold=THRESHOLD,
        scorer=scorer,
        messages=folder.put("blobs", messages.to_blob()),
        answers=faq_index,
        conversations=conversations,
        catalogue=[sha256_of(b"")],
        allowed_topics=sorted(set(config.allowed_topics)) or None,
        least_danger=least_danger(config.corpus, config.allowed_topics),
    )
    return manifest, questions


def _checked(folder: ReleaseFolder, prepared: Prepared, manifest: Manifest) -> Manifest:
    index = manifest.conversations
    if not (index and index.sentences):
        return manifest
    model = SentenceModel.from_blob(folder.read(index.sentences))
    model = narrowed(model, LocalRelease(folder.path), prepared.logs, prepared.replies)
    folder.discard(index.sentences)
    index = index.model_copy(update={"sentences": folder.put("blobs", model.to_blob())})
    return manifest.model_copy(update={"conversations": index})


def _completed(
    folder: ReleaseFolder, config: BuildConfig, prepared: Prepared, manifest: Manifest
) -> Manifest:
    """With the parts that are made by putting calls to it, and those that only a server reads."""
    offered = [*prepared.replies.approved, *prepared.replies.logged()]
    release, logs = LocalRelease(folder.path), prepared.logs
    usual = [*usual_messages(release.index, prepared.replies.rows)]
    sample = Sample(
        sample_of(logs.conversations, logs.variables, logs.schema.ordinary_words), usual
    )
    parts: dict[str, object] = {}
    if logs.conversations:
        parts["sample"] = folder.put("private", sample.to_blob()).sha256
    if macros := _macros(config.corpus.answers):
        parts["macros"] = folder.put("blobs", write_macros(macros))
    if config.corpus.corrected:
        made, added = build_corrections(release, config.corpus.corrected, sample, offered)
        parts["corrections"] = folder.put("blobs", write_corrections(made))
        offered += added
    parts["catalogue"] = [folder.put("private", shard).sha256 for shard in write_shards(offered)]
    return manifest.model_copy(update={**parts, "replies": len(offered)})


def _macros(answers: Sequence[Answer]) -> list[Macro]:
    """Those that an agent can look up. Every edge holds them, so a long list needs names."""
    is_long = len(answers) > _MAX_PINNED_LIST
    return [
        Macro(
            StoredReply(*entry_of(each)[:3]), each.title, each.short_code, " ".join(each.keywords)
        )
        for each in answers
        if each.title or each.short_code or not (is_long or each.logged_as)
    ]


def _asked_for(answers: Sequence[Answer], replies: SelectedReplies) -> list[Answer]:
    """Those for the FAQ index. The logs say far more about when a macro fits than its words do."""
    used = {entry.text for entry in replies.approved if entry.id in replies.logged_answers}
    is_long = sum(not answer.examples for answer in answers) > _MAX_PINNED_LIST
    return [
        answer
        for answer in answers
        if answer.examples or not (answer.text in used or (is_long and not answer.descriptions()))
    ]


def _fitted(
    folder: ReleaseFolder,
    config: BuildConfig,
    prepared: Prepared,
    manifest: Manifest,
    questions: Sequence[Choice],
) -> Scorer:
    prior, index = scorer_of(manifest), manifest.conversations
    if index is None:
        return fit_scorer(prior, questions, [])
    conversations, held_out = prepared.logs.conversations, prepared.held_out
    unseen = set(map(id, held_out))
    unfair = {
        row.entry.id
        for row in prepared.replies.rows
        if row.entry.logged
        and all(id(conversations[use.conversation]) in unseen for use in row.uses)
    }
    # Agents could not have sent a macro that they did not have.
    unfair |= {each.id for each in prepared.replies.approved if not each.examples} - (
        prepared.replies.logged_answers
    )
    if not held_out and index.encoder.kind != "compiled":  # the typical figures are the default's
        held_out = conversations[:: 1 + len(conversations) // 200]
    calls = [*held_out_calls(folder.path, held_out, unfair, prepared.logs, prepared.replies)]
    if len(calls) >= LEAST_CHOICES:
        return fit_scorer(prior, questions, calls)
    # Questions alone would not say how an answer compares with a logged reply.
    reused = scorer_of(ReleaseFolder(config.model).manifest()) if config.model else prior
    return reused.model_copy(update={"answer_floor": prior.answer_floor})


def _meanings(config: BuildConfig, base: Callable[[], BaseModel], texts: Sequence[str]) -> Floats:
    if config.model is None:
        return base().embed([*map(base().tokenize, texts)]).numpy()
    release = ReleaseFolder(config.model)
    return np.stack([*map(Models(release.manifest(), release.read).question, texts)])


def _nothing_to_offer(rows: Sequence[dict[str, str]], sheet: Path) -> InputError:
    if not rows:
        return InputError("the files have no replies: no assistant turns and no answers")
    sheet.parent.mkdir(exist_ok=True)
    write_review(rows, sheet)
    return InputError(
        f"every logged reply was held back, so there is nothing to offer yet. Open {sheet}, "
        "write yes in the approve column beside the replies that any customer may be sent, "
        "and build again with that file added"
    )


def _reuse(release: ReleaseFolder) -> Encoders:
    manifest, conversation = release.manifest(), None
    if stored := manifest.conversations:
        kind = encoder_kind(stored.encoder, release.read)
        conversation = _compiled(kind, *release.read_network(stored.encoder))
    asked = manifest.answers.encoder
    _, question, tokenizer = _compiled(asked.kind or "gru", *release.read_network(asked))
    return Encoders(manifest.base_model, question, tokenizer, conversation)


def _compiled(
    kind: NetworkKind, model: bytes, tokenizer: bytes
) -> tuple[NetworkKind, bytes, bytes]:
    """A default encoder's graph becomes weights for the kernels. Any other stays as it is."""
    if kind == "gru":
        return "compiled", pack(**weights_of(model)), tokenizer
    return kind, model, tokenizer


def _train(strategy: BuildStrategy) -> Encoders:
    base, conversation = strategy.base, None
    if strategy.dataset.dialogues():
        conversation = strategy.encoder_kind, strategy.train_encoder(), strategy.lexicon.tokenizer
    return Encoders(base.name, base, base.tokenizer, conversation)
