"""Users' text in CSV files that a spreadsheet will open."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cells(*values: object) -> list[str]:
    """The values as text, with an apostrophe before any that a spreadsheet would run."""
    return [_as_cell(value) for value in values]


def _as_cell(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _needs_apostrophe(text) else text


def from_cell(cell: str) -> str:
    """The text that `as_cells` was given."""
    return cell.removeprefix("'") if _needs_apostrophe(cell) else cell


def _needs_apostrophe(text: str) -> bool:
    # A formula that is already behind an apostrophe gets another, since `from_cell` removes one.
    return text.lstrip(" '").startswith(_FORMULA_STARTS)
