"""What the keys that web pages hold may do, and which pages may be framed."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from embedding import run_beside, wait_for_key
from harness import chat, eventually
from rejoinder.errors import InputError
from rejoinder_cli.embedding import add_key, withdraw
from rejoinder_edge.app_keys import read_apps

API_KEY = "api-secret"
DESK, SHOP = "https://desk.example", "https://shop.example"
HELLO = {"messages": chat("Hello")}


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    return module_stack.serving(example_release)


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server, env={"REJOINDER_API_KEY": API_KEY})


@pytest.fixture(scope="module")
def keys(edge):
    file = edge.folder / "app-keys.json"
    keys = {
        "desk": add_key(file, "desk", ["https://Desk.example:443/", "https://*.apps.example"]),
        "shop": add_key(file, "shop", [SHOP]),
        "slow": add_key(file, "slow", [SHOP], per_minute=3),
    }
    wait_for_key(edge, keys["slow"])
    return keys


def call(edge, key, origin, method="POST", path="/respond"):
    headers = {"Origin": origin} if origin else {}
    return edge.client(key).request(method, path, json=HELLO, headers=headers)


def test_a_key_is_for_two_calls_from_its_own_origins(edge, keys):
    key = keys["desk"]
    answer = call(edge, key, DESK)
    assert answer.json()["replies"] == edge.respond("Hello")["replies"]
    assert answer.headers["Access-Control-Allow-Origin"] == DESK
    assert call(edge, key, "https://7.apps.example", path="/feedback").status_code == 202
    for origin in (SHOP, None, "null", f"{DESK}.other.example", "https://myapps.example"):
        assert call(edge, key, origin).status_code == 403
    for line in ("DELETE /cache", "GET /cache", "GET /metrics", "POST /rank"):
        assert call(edge, key, DESK, *line.split()).status_code == 403
    assert "Access-Control-Allow-Origin" not in call(edge, None, DESK, "GET", "/metrics").headers
    assert call(edge, None, DESK).status_code == 401
    assert key not in edge.log() + (edge.folder / "app-keys.json").read_text()


def test_a_browser_is_let_through_only_for_those_calls_and_origins(edge, keys):
    def is_allowed(origin, path):
        asked = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return "Access-Control-Allow-Origin" in edge.client().options(path, headers=asked).headers

    assert is_allowed(DESK, "/respond")
    assert not is_allowed(DESK, "/rank")
    assert not is_allowed("https://other.example", "/respond")


def test_an_app_past_its_rate_holds_up_no_other(edge, keys):
    answers = [call(edge, keys["slow"], SHOP) for _ in range(4)]
    assert [each.status_code for each in answers] == [200, 200, 200, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 20
    assert call(edge, keys["shop"], SHOP).is_success


def test_only_an_embed_page_may_be_framed_and_only_by_stated_origins(edge, server, keys):
    def framers(service, path):
        policy = service.client().get(path).raise_for_status().headers["Content-Security-Policy"]
        return set(policy.partition("frame-ancestors")[2].partition(";")[0].split())

    assert framers(edge, "/embed/chatwoot?app=shop") == {SHOP}
    assert framers(edge, "/embed/chatwoot") == {DESK, SHOP, "https://*.apps.example"}
    for path in ("/embed/chatwoot?app=gone", "/assets/desks/chatwoot.html", "/", "/docs"):
        assert framers(edge, path) == {"'none'"}
    assert framers(server, "/") == framers(server, "/docs") == {"'none'"}


def test_a_key_is_withdrawn_alone_and_also_where_no_key_is_needed(stack, server):
    edge = stack.edge(server)
    file = edge.folder / "app-keys.json"
    gone, kept = (add_key(file, name, [DESK]) for name in ("gone", "kept"))
    eventually(lambda: call(edge, gone, DESK).is_success)
    listed = run_beside(edge, "rejoinder keys withdraw gone\nrejoinder keys list --json")
    assert json.loads(listed) == {"apps": [{"name": "kept", "origins": [DESK], "per_minute": 3000}]}
    eventually(lambda: call(edge, gone, DESK).status_code == 401, 3)
    assert call(edge, kept, DESK).is_success

    file.write_text("[{")
    eventually(lambda: call(edge, kept, DESK).status_code == 401, 3)
    assert "no list of app keys" in edge.log()


@pytest.mark.parametrize(
    "origin", ["*", "null", "desk.example", "https://*.com", "https://a.*.example", "https://a;b c"]
)
def test_an_origin_must_name_a_site(tmp_path, origin):
    with pytest.raises(InputError, match="--origin"):
        add_key(tmp_path / "keys.json", "desk", [origin])


def test_commands_at_once_neither_bring_back_a_key_nor_lose_one(tmp_path):
    file, numbers = tmp_path / "keys.json", range(20)
    for number in numbers:
        add_key(file, f"old-{number}", [DESK])
    with ThreadPoolExecutor(8) as pool:
        commands = []
        for number in numbers:
            commands.append(pool.submit(withdraw, f"old-{number}", file))
            commands.append(pool.submit(add_key, file, f"new-{number}", [DESK]))
    assert {app.name for app in read_apps(file)} == {f"new-{number}" for number in numbers}
    assert not any(command.exception() for command in commands)
