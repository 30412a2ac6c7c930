"""Where a logged turn's sentences start."""

import re

# A full stop ends no sentence after an initial, a short title or a step's number, nor before
# lower case. A line break does only after a sentence's last mark.
_BREAK = re.compile(
    r"(?:(?<!\b[A-Z]\.)(?<!\b[A-Z][rst]\.)(?<!\bMrs\.)(?<!^\d\.)(?<=\.)\s+(?![a-z\s])"
    r"|(?<=[!?])\s+|(?<=[a-z]{4}\.)\s+|(?<=[。！？])\s*)(?=\S)(?![!?。！？])",
    re.MULTILINE,
)


def sentence_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in _BREAK.finditer(text))]
