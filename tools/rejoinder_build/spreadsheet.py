"""Users' text in CSV files that a spreadsheet will open."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cells(*values: object) -> list[str]:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    texts = ["" if value is None else str(value) for value in values]
    return [f"'{text}" if _needs_apostrophe(text) else text for text in texts]


def from_cell(cell: str) -> str:
    """The text that `as_cells` was given."""
    return cell.removeprefix("'") if _needs_apostrophe(cell) else cell


def _needs_apostrophe(text: str) -> bool:
    # Text that already has one gets another, or reading it back would take off its own.
    return text.lstrip(" '").startswith(_FORMULA_STARTS)
