"""Sites on other origins than the edge's, and the docs' snippets for them."""

import json
import re
import shlex
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent
from threading import Thread

from browsing import suggestions
from harness import ROOT, chat, eventually, rejoinder

PANEL = "rejoinder-suggestions"


class _FilesForAnyOrigin(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()


@contextmanager
def site(folder, for_any_origin=False):
    """Serves the folder, and gives its origin."""
    kind = _FilesForAnyOrigin if for_any_origin else SimpleHTTPRequestHandler
    handler = partial(kind, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def snippets(page, language, values):
    """A page's blocks of code, with real values in place of its examples."""
    text = (ROOT / "docs" / page).read_text()
    for example, value in values.items():
        text = text.replace(example, str(value))
    return [dedent(code) for code in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)]


def run_beside(edge, commands):
    """Runs `rejoinder` commands on the edge's keys, and gives what the last one printed."""
    env = {"REJOINDER_APP_KEYS": str(edge.folder / "app-keys.json")}
    done = [rejoinder(*shlex.split(line)[1:], env=env) for line in commands.splitlines()]
    return done[-1].stdout.strip()


def wait_for_key(edge, key):
    eventually(lambda: edge.client(key).post("/respond").status_code != 401)
    return key


def typescript(schema):
    """The type that a JSON schema describes."""
    match schema:
        case {"$ref": reference}:
            return f"Schemas[{json.dumps(reference.rpartition('/')[2])}]"
        case {"anyOf": options} | {"oneOf": options}:
            return " | ".join(map(typescript, options))
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"properties": fields}:
            lines = []
            for name, field in fields.items():
                mark = "" if name in schema.get("required", ()) else "?"
                lines.append(f'"{name}"{mark}: {typescript(field)};')
            return f"{{ {' '.join(lines)} }}"
        case {"type": "array"}:
            return f"Array<{typescript(schema.get('items'))}>"
        case {"type": "object"}:
            return f"{{ [key: string]: {typescript(schema.get('additionalProperties'))} }}"
        case {"type": kind}:
            return "number" if kind == "integer" else kind
    return "unknown"


def offer(place, text):
    return suggestions(place).filter(has_text=text)


def converse(page, id, *texts):
    conversation = {"id": id, "messages": chat(*texts)}
    page.locator(PANEL).evaluate("(panel, given) => { panel.conversation = given }", conversation)


def wait_until(page, condition):
    def holds():
        page.wait_for_timeout(10)  # Playwright delivers a page's events only during its own calls.
        return condition()

    eventually(holds)


def texts_on_undoing(box):
    """The texts that the box goes through in four undos and four redos."""
    texts = set()
    for key in 4 * ["Control+z"] + 4 * ["Control+Shift+z"]:
        box.press(key)
        texts.add(box.evaluate("(box) => box.value ?? box.textContent"))
    return texts
