"""Sentences that are only polite: greetings, thanks, good wishes and nudges.

They are made from a small stock of words, in any order. One word from outside the stock makes a
sentence count as saying something, so a mistake there keeps too much, and never too little.
"""

import re

from rejoinder.text.normalising import normalise, word_set, words

_GREETINGS = word_set(
    """hi hello hey hiya howdy dear greetings morning afternoon evening hallo liebe lieber geehrte
    geehrter guten bonjour bonsoir salut cher chère hola estimado estimada estimados buenos buenas
    olá prezado prezados ciao gentile buongiorno beste"""
)
# A courtesy has one of these.
_POLITE = _GREETINGS | word_set(
    """thanks thank thx ty tia cheers regards rgds sincerely faithfully respectfully yours wishes
    best warmly care bye goodbye please pls plz hope hoping trust sorry apologies excuse appreciate
    appreciated grateful forward anyone anybody someone asap waiting concern nice lovely wonderful
    great quick wondering bump danke dank grüße grüsse grüssen gruss bitte merci cordialement
    salutations gracias saludos saludo atentamente favor obrigado obrigada atenciosamente grazie
    saluti groet groeten 谢 您 请"""
)
_PADDING = word_set(
    """i m d ll ve s re am we you your me us it this that a an the all any and is are be been was
    would will can could had has have having do doing going keeping to for from in of on with at as
    so very much many really greatly just still again ever kind kindest kindly warm warmest good
    well fine ok okay safe truly take there here everyone everybody everything things folks guys
    team support sir madam whom may day week weekend today email message note finds find enjoying
    help helping assistance advice advise time advance reply response answer hear hearing look
    looking soon back get getting let know bother bothering trouble disturb question one thing lot
    million urgent possible mit freundlichen viele vielen sehr im voraus tag bien d avance beaucoup
    muchas un por días tardes cordiali met vriendelijke 你 好 多 问"""
)
_STOCK = _POLITE | _PADDING
_LONGEST = 100
_LONGEST_QUESTION = 3  # "Anyone there?" is a nudge, and "Is anyone there at the weekend?" is not
_SALUTATION = re.compile(r"(?i:good |sehr )?(\w+)((?: [\w.'/&-]+){0,4}) ?(?:[,!:.]+|$)")
_PERSONAL = frozenset({"i", "im", "me", "my", "we", "our", "you", "your", "it", "is"})
_ASIDE = re.compile(
    r"(?:(?:i|we) )?(?:(?:hope|trust) (?:you|your|this|all|everything|things)\b"
    r"|(?:await|look(?:ing)? forward)\b|(?:sorry|apologies) (?:to|for)\b"
    r"|(?:many )?thank(?:s| you)\b"
    r"|(?:is there )?any (?:update|news|luck|idea)s?\W*$|(?:are )?you (?:still )?there\W*$)"
)
_GOES_ON = re.compile(r"[,?] ?\w|\b(?:but|and|can|could|will|how|my|not)\b|n't")


def is_aside(normalised: str) -> bool:
    """Whether a sentence opens as a pleasantry does, and goes on to nothing else.

    This is less sure than `is_courtesy`, so such a sentence must still be checked for silence.
    """
    opening = _ASIDE.match(normalised) if len(normalised) <= _LONGEST else None
    return bool(opening and not _GOES_ON.search(normalised, opening.end()))


def is_courtesy(sentence: str) -> bool:
    if len(sentence) > _LONGEST:
        return False
    said = words(normalise(sentence))
    if not _STOCK.issuperset(said) or _POLITE.isdisjoint(said):
        return False
    return "?" not in sentence or len(said) <= _LONGEST_QUESTION


def after_salutation(line: str) -> str:
    """The line without an opening such as "Dear Ms Okafor,"."""
    match = _SALUTATION.match(line[:_LONGEST])
    if not match or match[1].casefold() not in _GREETINGS:
        return line
    addressee = match[2].split()
    if not _PERSONAL.isdisjoint(word.lower() for word in addressee):
        return line
    is_named = all(word.istitle() or word.lower() in _STOCK | {"or"} for word in addressee)
    is_heading = match[0] == line and line.endswith(",") and match[1].lower() == "dear"
    return line[match.end() :].lstrip() if is_named or is_heading else line
