"""Writing users' text to CSV files that a spreadsheet will open."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cells(*values: object) -> list[str]:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    texts = ["" if value is None else str(value) for value in values]
    return [f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text for text in texts]
