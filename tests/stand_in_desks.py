"""Servers that answer as Chatwoot's source and Zendesk's API reference say those desks do."""

import json
import re
import threading
from bisect import bisect_left
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "the-desks-secret-token"
START = 1_600_000_000
AGENT = 3


class StandIn:
    """`interfere` may answer a request in the desk's place, with a status, headers and a body."""

    def __init__(self):
        self.requests = []
        self.interfere = lambda path: None
        self.now = START
        desk = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                desk.requests.append(self.path)
                status, headers, body = desk.interfere(self.path) or desk.answer(self)
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        if not self.is_allowed(request.headers):
            return 401, {}, {"error": f"Invalid token in {request.headers}"}
        url = urlsplit(request.path)
        body = self.get(url.path, {key: each[-1] for key, each in parse_qs(url.query).items()})
        return (404, {}, {"error": "Not found"}) if body is None else (200, {}, body)

    def tick(self):
        self.now += 60
        return self.now


class Chatwoot(StandIn):
    def __init__(self):
        super().__init__()
        self.arguments = "chatwoot", self.url, "--account", 1
        self.macros = [{"id": 1, "short_code": "hours", "content": "We open\\\nat nine."}]
        self._conversations = {}
        self._count = 0
        self._listing = None

    def say(self, conversation, who, text, customer=None):
        _, messages = self._conversations.setdefault(conversation, (customer or conversation, []))
        self._count += 1
        self._listing = None
        messages.append((self._count, who, text, self.tick()))

    def is_allowed(self, headers):
        return headers["api_access_token"] == TOKEN

    def get(self, path, query):
        path = path.removeprefix("/api/v1/accounts/1")
        if path == "/canned_responses":
            return self.macros
        if path == "/conversations":
            return self._list(query)
        if found := re.fullmatch(r"/conversations/(\d+)/messages", path):
            key = int(found[1])
            before = int(query.get("before", 2**60))
            earlier = [each for each in self._conversations[key][1] if each[0] < before]
            return {"meta": {}, "payload": [self._message(key, *each) for each in earlier[-20:]]}
        return None

    def _list(self, query):
        if self._listing is None:
            self._listing = sorted(self._conversations.items(), key=lambda each: -each[1][1][-1][3])
        listed = self._listing if query.get("status") == "all" else []
        first = 25 * (int(query["page"]) - 1)
        payload = [
            {
                "id": key,
                "meta": {"sender": {"id": 1000 + customer}},
                "messages": [self._message(key, *messages[-1])],
                "last_activity_at": messages[-1][3],
            }
            for key, (customer, messages) in listed[first : first + 25]
        ]
        return {"data": {"meta": {"all_count": len(listed)}, "payload": payload}}

    def _message(self, conversation, key, who, text, time):
        kind = {"customer": "contact", "bot": "agent_bot"}.get(who, "user")
        return {
            "id": key,
            "content": text,
            "conversation_id": conversation,
            "message_type": int(who != "customer"),
            "content_attributes": {},
            "created_at": time,
            "private": who == "note",
            "sender": {"id": AGENT, "type": kind},
        }


class Zendesk(StandIn):
    def __init__(self, page_size=40):
        super().__init__()
        self.arguments = "zendesk", self.url
        action = {"field": "comment_value_html", "value": "<p>We open<br>at nine.</p>"}
        self.macros = [{"id": 1, "title": "Hours", "active": True, "actions": [action]}]
        self.links_to = self.url
        self._page_size = page_size
        self._events = []
        self._requesters = {}

    def say(self, conversation, who, text, customer=None):
        is_first = conversation not in self._requesters
        self._requesters.setdefault(conversation, 1000 + (customer or conversation))
        self._events.append((self.tick(), conversation, who, text, is_first))

    def is_allowed(self, headers):
        return headers["Authorization"] == f"Bearer {TOKEN}"

    def get(self, path, query):
        if path == "/api/v2/macros":
            return self._by_cursor("macros", self.macros, query)
        if path == "/api/v2/users":
            return self._by_cursor("users", [{"id": AGENT, "name": "Imke", "role": "agent"}], query)
        if path != "/api/v2/incremental/ticket_events":
            return None
        first = bisect_left(self._events, (int(query["start_time"]),))
        page = self._events[first : first + self._page_size]
        end = page[-1][0] if page else None
        return {
            "ticket_events": [self._event(*each, "include" in query) for each in page],
            "next_page": end and f"{self.links_to}{path}.json?start_time={end}",
            "end_of_stream": first + self._page_size >= len(self._events),
            "end_time": end,
        }

    def _by_cursor(self, key, items, query):
        first = int(query.get("page[after]", 0))
        stop = first + int(query["page[size]"])
        link = f"{self.links_to}/api/v2/{key}.json?page%5Bafter%5D={stop}&page%5Bsize%5D=100"
        meta = {"has_more": stop < len(items)}
        return {key: items[first:stop], "meta": meta, "links": {"next": link}}

    def _event(self, time, ticket, who, text, is_first, has_comments):
        author = {"customer": self._requesters[ticket], "bot": -1, "copy": 77}.get(who, AGENT)
        comment = {
            "id": time,
            "event_type": "Comment",
            "author_id": author,
            "public": who != "note",
            "body": text,
            "html_body": f'<div class="zd-comment"><p>{text}</p></div>',
            "via": {"channel": "web"},
        }
        children = [comment if has_comments else {"comment_present": True}]
        if is_first:
            children.append({"event_type": "Create", "requester_id": self._requesters[ticket]})
        return {"id": time, "ticket_id": ticket, "timestamp": time, "child_events": children}
