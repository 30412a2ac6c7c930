"""A file of macros or approved answers, read as a build reads it, to be added without a build."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from rejoinder.admin_api import MAX_CHANGES, Changes, NewReply
from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer
from rejoinder_build.readers import Columns, read_corpus


class MacroSheet(NamedTuple):
    changes: Changes
    left_out: Mapping[str, int]  # by cause


def read_macro_sheet(file: Path, columns: Columns, metadata: Mapping[str, str]) -> MacroSheet:
    """Every reply gets `metadata`."""
    corpus = read_corpus([file], columns)
    # A reply from the logs is true only under conditions, which a build learns from those logs.
    has_logged_replies = any(answer.logged_as for answer in corpus.answers)
    if corpus.conversations or corpus.corrected or has_logged_replies:
        raise InputError(f"{file} has conversations, or replies from them, so it takes a build")
    if not corpus.answers:
        raise InputError(f"{file} has no approved replies")
    if len(corpus.answers) > MAX_CHANGES:
        raise InputError(
            f"{file} has {len(corpus.answers):,} replies, and one change adds {MAX_CHANGES:,} "
            "at most: split the file, or add it to a build"
        )
    additions = [_addition(answer, metadata) for answer in corpus.answers]
    left_out = {cause: count for cause, count in corpus.files[0].dropped.items() if count > 0}
    return MacroSheet(Changes(add=additions), left_out)


def _addition(answer: Answer, metadata: Mapping[str, str]) -> NewReply:
    names = {"title": answer.title, "short_code": answer.short_code, "keywords": answer.keywords}
    given = {key: name for key, name in names.items() if name}
    fields = {
        "text": answer.text,
        "examples": answer.examples,
        "metadata": {**given, **answer.metadata, **metadata},
    }
    try:
        return NewReply.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{answer.source}: {problem['loc'][0]}: {problem['msg']}") from error
