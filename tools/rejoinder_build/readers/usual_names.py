"""What desks and their owners call columns and speakers, in the spelling that `name_key` gives."""

import re
from functools import cache

from rejoinder.text.messages import Role
from rejoinder.text.normalising import word_set

_TEXT = "text message messages content body utterance messagetext messagebody"
_FOREIGN_TEXT = (
    "texto mensaje mensagem contenido conteúdo texte contenu nachricht inhalt testo messaggio "
    "contenuto tekst bericht wiadomość treść mesaj metin pesan tinnhắn nộidung текст сообщение "
    "повідомлення رسالة الرسالة النص संदेश ข้อความ "
    "消息 訊息 内容 內容 文本 メッセージ 本文 메시지 내용"
)
_FOREIGN_TITLE = (
    "nombre título titulo nome nom titre titel titolo naam название 名称 标题 タイトル 제목"
)
# Names before a bar are preferred to those after it, and two names with no bar between them are
# rivals, of which a file may have only one.
_COLUMNS = {
    "question": f"question | questions q query prompt input example examples 问题 {_TEXT} "
    "| pregunta preguntas pergunta perguntas frage fragen domanda domande vraag vragen pytanie "
    "pytania soru sorular pertanyaan câuhỏi fråga вопрос вопросы питання запитання سؤال السؤال "
    "پرسش سوال प्रश्न सवाल প্রশ্ন คำถาม คําถาม 問題 提问 質問 질문",
    "answer": "answer | answers a reply replies response responses output completion 答案 回答 "
    "| macrotext cannedresponse savedreply | respuesta respuestas resposta respostas réponse "
    "réponses reponse antwort antworten risposta risposte antwoord antwoorden odpowiedź odpowiedz "
    "cevap yanıt yanit jawaban câutrảlời trảlời svar ответ ответы відповідь جواب الجواب إجابة "
    "الإجابة پاسخ उत्तर जवाब উত্তর คำตอบ คําตอบ 回复 回覆 答复 答え 返信 답변 대답",
    "id": "id | answerid replyid responseid faqid",
    "more questions": "question questions q query example examples utterance utterances "
    "variants variation variations paraphrase paraphrases phrasing phrasings",
    "approve": "approve",
    "macro name": "shortcode shortcut macro macroname macrotitle templatename | name title "
    f"placeinthefile | {_FOREIGN_TITLE}",
    "title": f"macrotitle macroname templatename | title | name | {_FOREIGN_TITLE} | macro",
    "short code": "shortcode shortcut | atajo atalho kürzel raccourci",
    "keywords": "keyword keywords tag tags label labels macrotags macrolabels etiqueta etiquetas "
    "palabrasclave palavraschave motsclés stichwörter schlagwörter parolechiave trefwoorden "
    "ключевыеслова 关键词 キーワード 키워드",
    "conversation": "conversation | conversationid convid dialogid dialogueid chatid threadid "
    "ticketid sessionid | dialog dialogue chat thread ticket session ticketnumber caseid "
    "| conversación conversacion conversa conversazione unterhaltung konversation gespräch "
    "gesprek rozmowa konuşma percakapan диалог разговор "
    "محادثة 会话 对话 會話 對話 会話 会话id 会話id 대화",
    "speaker": "speaker | role | authorrole | senderrole | authortype | sendertype | createdbytype "
    "| usertype | userrole | updaterrole | conversationpartauthortype | sourcevia "
    "| sender author from who | authorname | sendername | authorid | senderid | rol rôle rolle "
    "ruolo papel rola роль 角色 役割 역할 | remitente remetente autor auteur autore expéditeur "
    "absender sprecher mittente afzender nadawca gönderen pengirim автор отправитель المرسل 发送者 "
    "发送人 发言人 送信者 話者 발신자 화자",
    "text": f"text | {_TEXT} | commentbody partbody conversationpartbody messagecontent "
    f"| plainbody bodytext fulltext | htmlbody | comment | {_FOREIGN_TEXT}",
    "time": "commentcreatedat | messagecreatedat | conversationpartcreatedat | sentat | timestamp "
    "| createdat | datetime | created | createdtime | createddate | datecreated | time | date "
    "| fecha datum zeitstempel horodatage дата 时间 時間 日時 일시",
    "date": "date",
    "customer": "customerid | requesterid | contactid | clientid | visitorid | enduserid "
    "| customeremail | requesteremail | contactemail | customer | requester | customername "
    "| requestername | contactname",
    "author": "authorid | senderid | userid | authoremail | senderemail | useremail | authorname "
    "| sendername | username | user",
    "agent name": "authorname | sendername | createdbyfirst | agentname | agent | username "
    "| assigneename | assignee",
    "inbound": "inbound | isinbound | incoming | iscustomer | direction",
    "outbound": "outbound | outgoing | fromme | isfromme | isagent | isstaff",
    "message id": "tweetid | messageid | commentid | id",
    "reply to": "inresponsetotweetid | inreplytostatusid | inreplytotweetid | inreplytoid "
    "| inreplyto | replytoid | replytomessageid | replyto | parentid",
}
# Status columns that hold true or false. A file may have any number of status columns.
_FLAGS = {
    "public": "public ispublic publiccomment publicreply visibletocustomer customervisible "
    "isvisibletocustomer visible isvisible customerfacing iscustomerfacing showntocustomer "
    "senttocustomer commentmodeispublic öffentlich público publico pubblico",
    "private": "private isprivate internal isinternal privatenote internalnote isnote "
    "isprivatenote isinternalnote whisper iswhisper staffonly agentonly internalonly agentsonly "
    "hiddenfromcustomer confidential isconfidential intern "
    "interno privé privado privat",
    "draft": "draft isdraft",
    "deleted": "deleted isdeleted deletedat redacted isredacted hidden ishidden",
    "failed": "failed isfailed failedat bounced isbounced undelivered",
    "forward": "forward isforward forwarded isforwarded",
    "automatic": "automatic isautomatic automated isautomated isauto autoreply isautoreply "
    "autoresponse autogenerated isautogenerated automationruleid",
    "active": "active isactive enabled isenabled published ispublished activo activa ativo ativa "
    "actif aktiv attivo actief 启用 有効",
    "inactive": "inactive isinactive disabled isdisabled archived isarchived archivedat retired",
}
# Status columns that hold words, such as `note`.
_LABELS = {
    "part type": "parttype",
    "visibility": "visibility visibleto audience privacy commentmode replymode sichtbarkeit "
    "visibilidad visibilidade visibilité visibilità",
    "message type": "messagetype commenttype type kind entrytype eventtype "
    "activitytype actiontype contenttype msgtype",
    "state": "state status deliverystatus deliverystate sendstatus estado statut stato",
    "channel": "channel source via viachannel viatype viasourcerel sourcetype",
    "attributes": "contentattributes additionalattributes meta",
}


def _rival_sets(names: str) -> list[frozenset[str]]:
    return [frozenset(rivals.split()) for rivals in names.split("|")]


USUAL_KEYS = {kind: _rival_sets(names) for kind, names in (_COLUMNS | _FLAGS | _LABELS).items()}


@cache
def usual_keys(*kinds: str) -> frozenset[str]:
    """Every usual name of these kinds of column, whatever its preference."""
    keys: set[str] = set()
    for kind in kinds:
        keys.update(*USUAL_KEYS[kind])
    return frozenset(keys)


FLAG_KINDS = tuple(_FLAGS)
MARK_KINDS = (*_FLAGS, *_LABELS)
# The kinds whose header may have a list's name in front, as `comments.body` has.
PREFIXED_KINDS = ("conversation", "speaker", "text", "time", "author", "agent name", "inbound")

# The lists that hold a ticket's messages, whose name a flattened export puts before each field.
CONTAINERS = word_set(
    """comment comments part parts message messages thread threads article articles events
    conversations replies posts items entries"""
)
# Words that make a field tell of something else (`author.deleted`) or negate it (`not_public`).
NOT_THE_MESSAGE = word_set(
    """author user customer contact requester sender assignee agent organization company group by
    attachment attachments has num count non not no un first last"""
)

# A header that speaks of who may see a row, in words that are not listed above.
ABOUT_VISIBILITY = re.compile(
    r"visib|confidential|(?:^|_)(?:audience|privacy|secret|restricted)(?:_(?:level|mode|type))?$"
    r"|(?:shown?|hidden|hide|shared|displayed)_(?:to|from|with)_|_facing$|can_(?:see|view)"
    r"|(?:agents?|staff|team|internal)_only|^(?:internal|private|public)_(?:flag|status|message)$"
)

BOTS = word_set("bot chatbot agentbot virtualagent aiagent captainassistant")
_MODELS = word_set("assistant gpt chatgpt model ai")
MACHINES = BOTS | _MODELS

# The usual names of each side. The messages of the speakers under None are dropped.
_SPEAKERS: dict[Role | None, str] = {
    "user": "user human customer client visitor guest caller enduser requester lead contact "
    "cliente usuario usuário kunde kundin klant klient müşteri pelanggan клиент 客户 顾客 用户 "
    "客戶 顧客 お客様 고객",
    "assistant": f"{' '.join(MACHINES)} agent support supportagent operator "
    "admin teammate team staff agente asistente atendente soporte suporte conseiller "
    "mitarbeiter operatore medewerker оператор агент 客服 坐席 オペレーター 担当者 상담원",
    "tool": "tool function observation toolresult toolresponse functionresponse ipython",
    None: "system developer functioncall toolcall tooluse activity note internalnote privatenote "
    "automation trigger workflow autoresponder autoreply",
}


def _roles_by_key() -> dict[str, Role | None]:
    roles: dict[str, Role | None] = {}
    for role, keys in _SPEAKERS.items():
        roles |= dict.fromkeys(keys.split(), role)
    return roles


USUAL_ROLES = _roles_by_key()
