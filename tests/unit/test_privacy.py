import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder_build.corpus import Conversation, Source, Turn
from rejoinder_build.replies.privacy import MIN_CONVERSATIONS, PrivacyScreen
from rejoinder_build.vocabulary import detect_language, frequent_words

SAMPLES = {
    "en": "Hello, I have a problem with my order and would like to know where it is.",
    "zh": "你好，我的订单还没有到，请问是怎么回事？",
    "es": "Hola, tengo un problema con mi pedido y quiero saber dónde está.",
    "de": "Hallo, ich habe ein Problem mit meiner Bestellung und weiß nicht, wo sie ist.",
    "fr": "Bonjour, il y a un problème avec ma commande et je ne sais pas où elle est.",
    "und": "Ngiyabonga kakhulu ngosizo lwakho, ngicela ungitshele ukuthi likuphi iphasela lami.",
}
AWKWARD_TEXT = st.text("aZ9 \n.,'’@_-/王。\u200b\ud800\u0301😀")


def conversation(*texts: str) -> Conversation:
    source = Source("log.jsonl", 1)
    return Conversation(
        [Turn("assistant" if i % 2 else "user", text, source) for i, text in enumerate(texts)]
    )


def reason_when_said(reply: str, times: int = 1, language: str = "en") -> str | None:
    logs = [conversation(f"{n}. {SAMPLES[language]}", reply) for n in range(100, 100 + times)]
    return PrivacyScreen(logs).reason(reply)


@pytest.mark.parametrize(
    ("language", "reply"),
    [
        ("en", "You're welcome, have a lovely day!"),
        ("en", "Please restart the router and try again."),
        ("en", "Hello, may I help you? One moment, please."),
        ("en", "Thank you too! I’ll check, but it won’t arrive before Monday."),
        ("en", "Your bill is ready, and we will mark it as paid."),
        ("en", "Open Settings and choose your favourite colour."),
        ("en", "I'm sorry for the inconvenience. We have refunded the duplicate charge."),
        ("en", "OK, the parcel is on its way to your street."),
        ("zh", "好的，请稍等。"),
        ("zh", "不客气，祝您生活愉快！"),
        ("zh", "请重启路由器后再试一次。"),
        ("zh", "谢谢，明白了。请提供您的订单号。"),
        ("zh", "给您带来不便非常抱歉，东西明天就到。"),
        ("es", "De nada, que tenga un buen día."),
        ("es", "Por favor, reinicie el equipo y vuelva a intentarlo."),
        ("de", "Vielen Dank, Ihre Bestellung ist unterwegs. Viele Grüße!"),
        ("fr", "Merci beaucoup, votre colis arrive bientôt. Je vous en prie."),
    ],
)
def test_everyday_replies_are_kept_even_if_said_once(language: str, reply: str) -> None:
    assert reason_when_said(reply, language=language) is None


@pytest.mark.parametrize(
    ("language", "reply", "detail"),
    [
        ("en", "thanks john, it ships today", "john"),
        ("en", "it ships to elm street", "elm"),
        ("en", "it ships to oak drive", "oak"),
        ("en", "the account is under smith", "smith"),
        ("en", "it left london today", "london"),
        ("en", "i have told maria's team", "maria"),
        ("en", "We deliver to Milpitas.", "milpitas"),
        ("en", "I have asked Mark to call you.", "mark"),
        ("en", "I have asked Will to call you.", "will"),
        ("en", "thanks bill", "bill"),
        ("en", "hi rose how can i help", "rose"),
        ("en", "Rose, your order is ready.", "rose"),
        ("en", "Mark will call you.", "mark"),
        ("en", "of course, mr green", "green"),
        ("en", "it was signed for by mark brown", "brown"),
        ("en", "Your table at Red Door is booked.", "red"),
        ("en", "Your house on Elm is next.", "elm"),
        ("en", "THANKS JOHN", "john"),
        ("en", "thanks ｊｏ\u200bｈｎ", "john"),
        ("en", "that is j-o-h-n", "j-o-h-n"),
        ("en", "your user name is blue_sky", "blue_sky"),
        ("en", "Your order 4821 has shipped.", "4821"),
        ("en", "your code is four eight two one", "four"),
        ("en", "your metformin is ready", "metformin"),
        ("en", "好的，王伟。", "王伟"),
        ("zh", "王伟您好，已经发货了。", "王伟"),
        ("zh", "谢谢张小明", "张小明"),
        ("zh", "好的，高先生。", "高先生"),
        ("zh", "我们会寄到幸福路。", "幸福路"),
        ("zh", "已经到上海了。", "上海"),
        ("zh", "您的房间是三零二。", "三零二"),
        ("zh", "您的订单４８２１已发货。", "4821"),
        ("es", "gracias maría, ya está en camino", "maría"),
        ("es", "su pedido está en sevilla", "sevilla"),
        ("de", "Das Paket ist bei Müller.", "müller"),
        ("de", "das paket ist in berlin", "berlin"),
        ("fr", "merci pierre, à bientôt", "pierre"),
        ("und", "Kulungile", "kulungile"),
    ],
)
def test_a_detail_is_held_back_until_enough_conversations_have_it(
    language: str, reply: str, detail: str
) -> None:
    assert f'"{detail}"' in (reason_when_said(reply, MIN_CONVERSATIONS - 1, language) or "")
    assert reason_when_said(reply, MIN_CONVERSATIONS, language) is None


@pytest.mark.parametrize(
    ("reply", "shape"),
    [
        ("Write to help@example.com.", "e-mail address"),
        ("write to help @ example . com", "e-mail address"),
        ("write to help at example dot com", "e-mail address"),
        ("ｈｅｌｐ＠ｅｘａｍｐｌｅ．ｃｏｍ", "e-mail address"),
        ("Call +1 (415) 555-0100.", "phone number"),
        ("Call 555 0100.", "phone number"),
        ("call five five five, oh one oh oh", "phone number"),
        ("电话是１３８００１３８０００", "phone number"),
        ("电话是幺三八零零一三八零零零", "phone number"),
        ("We charged 4111 1111 1111 1111.", "card number"),
        ("We charged **** 1111.", "card number"),
    ],
)
def test_contact_and_card_shapes_are_held_back_however_common(reply: str, shape: str) -> None:
    assert reason_when_said(reply, times=20) == shape


@pytest.mark.parametrize("reply", ["We open 9.00-17.30.", "The sale ends on 2030-01-31."])
def test_hours_and_dates_are_not_phone_numbers(reply: str) -> None:
    assert reason_when_said(reply, MIN_CONVERSATIONS) is None


def test_copies_of_a_conversation_count_once() -> None:
    reply = "It ships to Milpitas."
    openers = ["where is it", "Where is it?", "WHERE IS IT", " where  is it", "where is it ?"]
    screen = PrivacyScreen([conversation(opener, reply) for opener in openers * 2])
    assert screen.reason(reply) == 'rare word "milpitas"'


def test_snapshots_of_a_growing_conversation_count_once() -> None:
    turns = ["where is it", "It ships to Milpitas.", *["are you sure", "Yes."] * 5]
    screen = PrivacyScreen([conversation(*turns[:end]) for end in range(2, len(turns) + 1)])
    assert screen.reason(turns[1]) == 'rare word "milpitas"'


def test_common_names_make_a_rare_full_name() -> None:
    logs = [conversation(f"{n}: is it john or smith", "It is.") for n in range(10)]
    screen = PrivacyScreen(logs)
    assert screen.reason("ask john") is None
    assert screen.reason("ask john smith") == 'rare phrase "john smith"'


def test_a_common_word_does_not_vouch_for_the_same_name() -> None:
    logs = [conversation(f"{n}: where is my bill", "Your bill is ready.") for n in range(10)]
    assert PrivacyScreen(logs).reason("Thanks, Bill!") == 'rare name "bill"'


@settings(deadline=None, max_examples=25)
@given(AWKWARD_TEXT, AWKWARD_TEXT)
def test_no_surrounding_text_hides_a_name(before: str, after: str) -> None:
    assert PrivacyScreen([]).reason(f"{before} thanks maria {after}") is not None


@pytest.mark.parametrize("file", ["conversations.jsonl", "validation.jsonl"])
def test_every_example_reply_is_kept(file: str) -> None:
    lines = (Path(__file__).parents[2] / "examples" / file).read_text("utf-8").splitlines()
    logs = [conversation(*(m["content"] for m in json.loads(line)["messages"])) for line in lines]
    screen = PrivacyScreen(logs)
    assert {screen.reason(turn.text) for log in logs for turn in log.turns[1::2]} == {None}


@pytest.mark.parametrize("language", SAMPLES)
def test_detects_the_language(language: str) -> None:
    assert detect_language([SAMPLES[language]]) == language


def test_frequent_words_come_in_order_and_in_the_number_asked_for() -> None:
    assert frequent_words("en", 2) == ["the", "to"]
    assert len(frequent_words("en", 40_000)) == 40_000
    assert frequent_words("und", 10) == []
