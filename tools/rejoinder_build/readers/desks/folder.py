"""The files that `rejoinder import` writes."""

from pathlib import Path

from rejoinder.errors import InputError

CONVERSATIONS = "conversations.jsonl"
MACROS = "macros.json"
IMPORTED_FROM = "imported_from"  # the first key of the first line, with the desk's name


def imported_files(folder: Path) -> list[Path]:
    """Refuses any other folder, which may hold files that are no replies, like a silence list."""
    if not is_import(folder):
        raise InputError(
            f"{folder}: this folder was not written by `rejoinder import`; name the files in it"
        )
    return [path for path in (folder / CONVERSATIONS, folder / MACROS) if path.exists()]


def is_import(folder: Path) -> bool:
    path = folder / CONVERSATIONS
    if not path.is_file():
        return False
    opening = f'{{"{IMPORTED_FROM}"'.encode()
    with path.open("rb") as file:
        return file.read(len(opening)) == opening
