"""The compact WordPiece against the library's own."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from rejoinder.text.normalising import words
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
        expected = tokenizer.encode(text, add_special_tokens=False).ids
        assert split(text) == expected
        assert split.quickly(text) in ([], expected)


@given(st.text([*"aabbc1 ", *string.punctuation], max_size=30))
def test_plain_text_goes_the_quick_way(text):
    tokenizer = word_piece()
    assert splitter_of(tokenizer.to_str().encode()).quickly(text) == tokenizer.encode(text).ids


def test_a_normalizer_that_rewrites_plain_text_is_obeyed():
    tokenizer = word_piece()
    tokenizer.normalizer = normalizers.Sequence([normalizers.Replace("e", "ab")])
    split = splitter_of(tokenizer.to_str().encode())
    assert (split.quickly("e") or split("e")) == [PIECES.index("ab")]


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_has_the_words_that_it_has_among_other_letters(text):
    assert [*words(text), "é"] == words(f"{text} é")
