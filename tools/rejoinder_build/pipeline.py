"""`rejoinder build`, from files to a release."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import torch

from rejoinder.errors import InputError
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import write_shards
from rejoinder.release.corrections import Sample, write_corrections
from rejoinder.release.folder import ReleaseFolder, new_release
from rejoinder.release.macros import write_macros
from rejoinder.release.manifest import Manifest
from rejoinder.release.scorer import Scorer
from rejoinder.release.sentence_model import SentenceModel
from rejoinder_build.assembly import Assembled, assemble, searchable_macros
from rejoinder_build.indexing.built_corrections import build_corrections, usual_messages
from rejoinder_build.indexing.scorer import LEAST_CHOICES, fit_scorer, held_out_calls
from rejoinder_build.indexing.self_check import narrowed
from rejoinder_build.preparation import BuildConfig, Prepared, prepare
from rejoinder_build.replies.review import SheetRow, marked_rows, review_rows, write_review
from rejoinder_build.replies.rows import SelectedReplies
from rejoinder_build.replies.sample import sample_of
from rejoinder_build.reuse import reused_scorer
from rejoinder_build.sampling import stand_ins_for_held_out

__all__ = ["BuildConfig", "Built", "build", "prepare"]


class Built(NamedTuple):
    manifest: Manifest
    replies: SelectedReplies


def build(config: BuildConfig, out: Path) -> Built:
    random.seed(config.seed)
    torch.manual_seed(config.seed)
    with new_release(out) as folder:
        prepared = prepare(config)
        replies = prepared.replies
        strategy = config.strategy(prepared.dataset)
        sheet = ReleaseFolder(out).held_back
        sheet_rows = review_rows(replies.held_back, marked_rows(sheet, config.corpus.files))
        if not (replies.approved or replies.rows):
            _stop_for_review(sheet_rows, sheet)
        if sheet_rows:
            write_review(sheet_rows, folder.held_back)

        # Each later step puts calls to the release as it stands, so each manifest is written out.
        assembled = assemble(folder, config, prepared, strategy)
        folder.seal(assembled.manifest)
        manifest = _with_claims_checked(folder, prepared, assembled.manifest)
        folder.seal(manifest)
        scorer = _fitted_scorer(folder, config, prepared, assembled)
        manifest = manifest.model_copy(update={"scorer": scorer})
        folder.seal(manifest)
        manifest = _completed(folder, config, prepared, manifest)
        folder.seal(manifest)
    return Built(manifest, replies)


def _stop_for_review(rows: Sequence[SheetRow], sheet: Path) -> NoReturn:
    if not rows:
        raise InputError("the files have no replies: no assistant turns and no answers")
    sheet.parent.mkdir(exist_ok=True)
    write_review(rows, sheet)
    raise InputError(
        f"every logged reply was held back, so there is nothing to offer yet. Open {sheet}, "
        "write yes in the approve column beside the replies that any customer may be sent, "
        "and build again with that file added"
    )


def _with_claims_checked(folder: ReleaseFolder, prepared: Prepared, manifest: Manifest) -> Manifest:
    index = manifest.conversations
    if not (index and index.sentences):
        return manifest
    model = SentenceModel.from_blob(folder.read(index.sentences))
    model = narrowed(model, LocalRelease(folder.path), prepared.logs, prepared.replies)
    folder.discard(index.sentences)
    index = index.model_copy(update={"sentences": folder.put("blobs", model.to_blob())})
    return manifest.model_copy(update={"conversations": index})


def _fitted_scorer(
    folder: ReleaseFolder, config: BuildConfig, prepared: Prepared, assembled: Assembled
) -> Scorer:
    typical = assembled.manifest.scorer
    index = assembled.manifest.conversations
    if index is None:
        return fit_scorer(typical, assembled.questions, calls=[])
    held_out = prepared.held_out
    # The typical weights suit the default encoder alone, so any other needs calls to fit on.
    if not held_out and index.encoder.kind != "compiled":
        held_out = stand_ins_for_held_out(prepared.logs.conversations)
    excluded = _unjudgeable_ids(prepared)
    calls = list(held_out_calls(folder.path, held_out, excluded, prepared.logs, prepared.replies))
    if len(calls) >= LEAST_CHOICES:
        return fit_scorer(typical, assembled.questions, calls)
    # Questions alone would not show how an answer compares with a logged reply, so none is fitted.
    if config.model:
        return reused_scorer(config.model).model_copy(update={"answer_floor": typical.answer_floor})
    return typical


def _unjudgeable_ids(prepared: Prepared) -> set[str]:
    """The replies that the held-out conversations would judge unfairly."""
    conversations = prepared.logs.conversations
    held_out = {id(conversation) for conversation in prepared.held_out}
    ids = set()
    # New calls would not find a reply that only the held-out conversations supplied.
    for row in prepared.replies.rows:
        is_held_out = all(id(conversations[use.conversation]) in held_out for use in row.uses)
        if row.entry.logged and is_held_out:
            ids.add(row.entry.id)
    # Agents could not have sent a macro that they did not have.
    for entry in prepared.replies.approved:
        if not entry.examples and entry.id not in prepared.replies.logged_answers:
            ids.add(entry.id)
    return ids


def _completed(
    folder: ReleaseFolder, config: BuildConfig, prepared: Prepared, manifest: Manifest
) -> Manifest:
    """Adds the macros and corrections, and the sample and catalogue that only a server reads."""
    logs = prepared.logs
    offered = prepared.replies.approved + prepared.replies.logged()
    release = LocalRelease(folder.path)
    usual = list(usual_messages(release.index, prepared.replies.rows))
    calls = sample_of(logs.conversations, logs.variables, logs.schema.ordinary_words)
    sample = Sample(calls, usual)
    parts: dict[str, object] = {}
    if logs.conversations:
        parts["sample"] = folder.put("private", sample.to_blob()).sha256
    if macros := searchable_macros(config.corpus.answers):
        parts["macros"] = folder.put("blobs", write_macros(macros))
    if config.corpus.corrected:
        corrections, added = build_corrections(release, config.corpus.corrected, sample, offered)
        parts["corrections"] = folder.put("blobs", write_corrections(corrections))
        offered += added
    parts["catalogue"] = [folder.put("private", shard).sha256 for shard in write_shards(offered)]
    parts["replies"] = len(offered)
    return manifest.model_copy(update=parts)
