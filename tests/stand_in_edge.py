"""Answers a page's calls to /respond with sentences that a test chooses, as the API describes."""

import re

THANKS = "Thanks for getting in touch."
SORRY = "I am sorry that your parcel has not arrived on the day that we promised."
TRACE = "I will ask the carrier to trace it."
CREDIT = "You have {credit} in store credit."
STEPS = "To reset it:\nOpen Settings.\n\nThen choose Reset."
REFUND = "We refund within five days. Keep the receipt."
MACROS = {"returns": ("Returns", "Send it back within 30 days."), "refund": ("Refunds", REFUND)}


class StandInEdge:
    """Each suggestion is a dictionary of sentences by their ids."""

    def __init__(self, page):
        self.suggestions = [{"thanks": THANKS}, {"sorry": SORRY}, {"trace": TRACE}]
        self.calls = []
        self.reports = []
        self.held = []
        self.is_holding = self.is_down = False
        page.route("**/respond", self._on_respond)
        page.route("**/feedback", self._on_feedback)

    def release(self):
        """Answers the calls that were held."""
        while self.held:
            self._answer(self.held.pop(0))

    def sent(self):
        return {each["sent"]: each["edited"] for each in self.reports if each["sent"]}

    def _on_feedback(self, route):
        if self.is_down:
            return route.abort()
        self.reports.append(route.request.post_data_json)
        return route.fulfill(status=202, json={})

    def _on_respond(self, route):
        self.calls.append(route.request.post_data_json)
        if self.is_down:
            route.abort()
        elif self.is_holding:
            self.held.append(route)
        else:
            self._answer(route)

    def _answer(self, route):
        request = route.request.post_data_json
        draft = request["draft"]
        replies = _search(draft[1:]) if draft.startswith("/") else self._go_on(draft)
        route.fulfill(json={"replies": [*replies][: request["top_k"]]})

    def _go_on(self, draft):
        begun = re.split(r"[.!?](?:\s+|$)|\n", draft)[-1]
        gap = " " if draft[-1:].strip() and not begun else ""
        for sentences in self.suggestions:
            text = " ".join(sentences.values())
            is_said = any(sentence in draft for sentence in sentences.values())
            if text.lower().startswith(begun.lower()) and not is_said:
                yield _reply([*sentences], draft + gap + text[len(begun) :], text)


def _search(words):
    for id, (title, text) in MACROS.items():
        if words in id:
            yield _reply([id], text, text) | {"title": title}


def _reply(ids, text, added):
    missing = re.findall(r"\{(\w+)\}", added)
    return {"id": ids[0], "ids": ids, "text": text, "title": "", "missing": missing}
