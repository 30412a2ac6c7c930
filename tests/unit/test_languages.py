"""Which languages a corpus has, and which of them a message is in. All are model-written."""

import pytest

from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spans import words_of
from rejoinder.text.spelling import Spelling, trigrams_of
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.languages import (
    detect_languages,
    fit_languages,
    languages_of_answer,
    without_accents,
)

ASKED = {
    "en": ["Where is my order?", "Can I change the address?", "How long does it take to arrive?"],
    "de": ["Wo ist meine Bestellung?", "Kann ich die Adresse ändern?", "Wie lange dauert das?"],
    "es": ["¿Dónde está mi pedido?", "¿Puedo cambiar la dirección?", "¿Cuánto tarda en llegar?"],
    "ja": ["私の注文はどこですか", "住所を変更できますか", "届くまでどのくらいかかりますか"],
}


@pytest.fixture(scope="module")
def languages():
    return fit_languages(tuple(ASKED), ASKED.values(), lambda _: True)


def test_a_corpus_has_its_own_languages_and_none_of_their_neighbours():
    assert set(detect_languages([text for own in ASKED.values() for text in own] * 2)) == {*ASKED}
    assert detect_languages(ASKED["de"] * 20 + ASKED["en"][:1]) == ("de",)


@pytest.mark.parametrize(
    ("latest_first", "code"),
    [
        (["my parcel never came"], "en"),
        (["Ich habe das Passwort für den Apple Store vergessen"], "de"),
        (["quiero devolver los zapatos"], "es"),
        (["返品したいです"], "ja"),
        (["ok", "48213", "No encuentro la factura"], "es"),
        (["Sorry, can we speak English please?", "Wo bleibt das Paket?"], "en"),
    ],
)
def test_the_latest_message_that_is_clear_gives_the_language(languages, latest_first, code):
    assert languages.identify(latest_first) == (code, True)


def test_a_reply_that_is_too_short_to_tell_suits_every_language(languages):
    assert languages.of_reply("{order}") == [*ASKED]
    assert languages.of_reply("Ihre Bestellung {order} ist unterwegs.") == ["de"]


def test_an_answer_is_offered_in_the_languages_of_its_questions(languages):
    answer = Answer("See example.com/track", FileLine("faq.csv", 1), "", ASKED["de"] + ASKED["es"])
    assert languages_of_answer(answer, languages) == ["de", "es"]


def test_accents_go_only_where_people_leave_them_out():
    assert without_accents("¿cuánto está") == "¿cuanto esta"
    assert without_accents("أين الفاتورة") == "اين الفاتوره"
    assert without_accents("ですが 배송 कितना") == "ですが 배송 कितना"


@pytest.mark.parametrize(
    ("text", "is_legible"),
    [
        ("请播放paulmccartney", True),
        ("wie sind die filmvorstellungszeiten", True),
        ("请 xqzvkw jjqpt", False),
    ],
)
def test_a_foreign_name_or_a_long_compound_leaves_a_message_legible(text, is_legible):
    spelling = Spelling(trigrams_of([*"请播放", "wie", "sind", "die"]), {}, Fingerprints.of())
    assert spelling.is_legible(words(text), set()) == is_legible


@pytest.mark.parametrize("text", ["मेरा ऑर्डर कहाँ है", "أَيْنَ طَلَبِي", "আমার অর্ডার কোথায়"])
def test_a_vowel_sign_stays_in_its_word(text):
    assert words(normalise(text)) == [*words_of(text)] == normalise(text).split()
