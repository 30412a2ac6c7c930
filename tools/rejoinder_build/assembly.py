"""Trains or reuses the encoders, and writes the parts of a release that a call needs."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.release.blobs import sha256_of
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.macros import Macro
from rejoinder.release.manifest import FORMAT_VERSION, ConversationIndex, Manifest
from rejoinder.release.scorer import Scorer
from rejoinder_build.corpus import Answer
from rejoinder_build.indexing.calibration import THRESHOLD, Choice
from rejoinder_build.indexing.danger import least_danger
from rejoinder_build.indexing.faq_index import build_faq_index
from rejoinder_build.indexing.message_model import build_message_model
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.indexing.scorer import question_choices
from rejoinder_build.indexing.sentence_model import build_sentence_model
from rejoinder_build.preparation import BuildConfig, Prepared
from rejoinder_build.replies.rows import SelectedReplies, entry_of, stored_reply
from rejoinder_build.reuse import Encoders, TrainedNetwork, reused_encoders
from rejoinder_build.strategy import BuildStrategy

# Every edge holds the whole FAQ index and all macros. So in a longer list than this, the answers
# that have no examples and no names go to the clusters alone.
_MOST_PINNED_ANSWERS = 2000

# Two replies are paraphrases from this cosine, or if they share this much of their words.
_PARAPHRASES_AS_WRITTEN = 0.92, 0.7
# Learnt replies with like vectors may only be sent at like times, and the build knows which of
# them mean the same. So no cosine makes them paraphrases.
_PARAPHRASES_AS_LEARNT = 2.0, 0.85


class Assembled(NamedTuple):
    manifest: Manifest  # with the typical scorer, until one is fitted
    questions: list[Choice]  # what the held-out questions had to choose from


def assemble(
    folder: ReleaseFolder, config: BuildConfig, prepared: Prepared, strategy: BuildStrategy
) -> Assembled:
    logs = prepared.logs
    replies = prepared.replies
    encoders = reused_encoders(config.model) if config.model else _trained_encoders(strategy)
    answers = config.corpus.answers
    conversations = None
    if encoders.conversation and replies.rows:
        conversations = _conversation_index(folder, encoders.conversation, prepared, strategy)
        answers = _faq_answers(answers, replies)
    elif replies.logged() and config.model:
        raise InputError(
            f"{config.model} was built without conversations, so --model cannot encode these"
        )
    elif replies.logged():
        raise InputError("no conversation has a reply that follows another message")

    faq = build_faq_index(
        folder,
        encoders.question,
        encoders.question_tokenizer,
        answers,
        logs.language_model,
        config.valid.answers,
        config.silence,
        _logged_messages(prepared),
    )
    answered = list(chain.from_iterable(answer.examples for answer in answers))
    answered += logs.public_messages(replies.taught)
    messages = build_message_model(logs, answered, faq.silenced, answers, config.silence)
    answer_floor = faq.stored.scale.score(THRESHOLD)
    scorer = Scorer.typical(answer_floor, faq.stored.threshold, has_logs=bool(conversations))
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        base_model=encoders.base_model,
        replies=0,  # the catalogue is written last, and these two stand in until then
        catalogue=[sha256_of(b"")],
        threshold=THRESHOLD,
        scorer=scorer,
        messages=folder.put("blobs", messages.to_blob()),
        answers=faq.stored,
        conversations=conversations,
        allowed_topics=sorted(set(config.allowed_topics)) or None,
        least_danger=least_danger(config.corpus, config.allowed_topics),
    )
    return Assembled(manifest, question_choices(faq.held_out, scorer.answer_floor))


def searchable_macros(answers: Sequence[Answer]) -> list[Macro]:
    """The answers that an agent can search for with "/"."""
    is_long = len(answers) > _MOST_PINNED_ANSWERS
    macros = []
    for answer in answers:
        is_named = bool(answer.title or answer.short_code)
        if is_named or not (is_long or answer.logged_as):
            reply = stored_reply(entry_of(answer))
            macros.append(Macro(reply, answer.title, answer.short_code, " ".join(answer.keywords)))
    return macros


def _trained_encoders(strategy: BuildStrategy) -> Encoders:
    base = strategy.base
    conversation = None
    if strategy.dataset.dialogues():
        model = strategy.train_encoder()
        conversation = TrainedNetwork(strategy.encoder_kind, model, strategy.lexicon.tokenizer)
    return Encoders(base.name, base, base.tokenizer, conversation)


def _conversation_index(
    folder: ReleaseFolder, encoder: TrainedNetwork, prepared: Prepared, strategy: BuildStrategy
) -> ConversationIndex:
    """Learnt replies go to the sentence model, where there is one, and the rest to clusters."""
    replies = prepared.replies
    dataset = prepared.dataset
    can_predict = strategy.predicts_sentences and encoder.kind == "compiled"
    has_sentences = any(dialogue.steps for dialogue in dataset.training)
    meanings = replies.meanings if can_predict and has_sentences else []
    predicted = set(chain.from_iterable(meaning.rows for meaning in meanings))
    rows = [row for row in replies.rows if row not in predicted]
    paraphrases = _PARAPHRASES_AS_WRITTEN if prepared.logs.keep_all else _PARAPHRASES_AS_LEARNT
    network = folder.put_network(encoder.kind, encoder.model, encoder.tokenizer)
    store = ReplyStore(folder, network, rows, paraphrases[0])
    parts: dict[str, object] = {
        "paraphrases": paraphrases,
        "tool_schema": folder.put("blobs", replies.schema.to_blob()),
    }
    if meanings:
        model = build_sentence_model(
            meanings, store.encoder, dataset.training, dataset.held_out, replies.schema.names or ()
        )
        parts["sentences"] = folder.put("blobs", model.to_blob())
    return strategy.build_index(store).model_copy(update=parts)


def _faq_answers(answers: Sequence[Answer], replies: SelectedReplies) -> list[Answer]:
    """The answers for the FAQ index of a release that also has logs.

    A macro that the logs have is left out, since they show when it fits better than its words do.
    """
    logged = {entry.text for entry in replies.approved if entry.id in replies.logged_answers}
    is_long = sum(not answer.examples for answer in answers) > _MOST_PINNED_ANSWERS
    kept = []
    for answer in answers:
        has_room = not is_long or bool(answer.descriptions())
        if answer.examples or (has_room and answer.text not in logged):
            kept.append(answer)
    return kept


def _logged_messages(prepared: Prepared) -> list[str]:
    """The distinct messages that agents answered. Where there are none, their replies stand in."""
    messages = []
    for dialogue in prepared.dataset.training:
        for position in dialogue.call_positions():
            turn = dialogue.turns[position - 1]
            if turn.role == "user":
                messages.append(turn.text)
    return list(dict.fromkeys(messages)) or [entry.text for entry in prepared.replies.logged()]
