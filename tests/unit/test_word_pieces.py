"""The compact WordPiece against the library's own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from rejoinder.text.word_pieces import splitter_of

PIECES = ["[UNK]", *"abe1ß東.#", "ab", "abc", *(f"##{end}" for end in (*"abe1ß", "bc", "cab"))]


def word_piece(added=()):
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, max_input_chars_per_word=9))
    tokenizer.normalizer = normalizers.BertNormalizer(clean_text=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_tokens(list(added))
    return tokenizer


@pytest.mark.parametrize("added", [(), ("b.a", "ba")])
@given(st.lists(st.text("aaabbbcAéß1東.# \0", max_size=14), max_size=10))
def test_a_splitter_gives_the_librarys_ids(added, texts):
    tokenizer = word_piece(added)
    split = splitter_of(tokenizer.to_str().encode())
    for text in [*texts, "a" * 9, "a" * 10, "ab.a", "abcab"]:
        assert split(text) == tokenizer.encode(text, add_special_tokens=False).ids
