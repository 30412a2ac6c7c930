"""Tokens, limits and the metrics page."""

import json
import selectors
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from schemathesis.checks import not_a_server_error

import harness
import hostile
from harness import ADMIN_TOKEN, bearer, chat, chromium, eventually, free_port, rejoinder
from rejoinder.api import MAX_BODY_BYTES
from rejoinder.errors import InputError
from rejoinder.web.connections import MAX_HEAD_BYTES
from rejoinder.web.guard import BODY_SECONDS, MAX_REQUESTS
from rejoinder.web.logs import LINES_A_MINUTE
from rejoinder.web.origins import allow_origins

API_KEY = "api-secret"
JSON = {"Content-Type": "application/json"}
HELLO = {"messages": chat("Hello")}


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    return module_stack.serving(example_release, env={"REJOINDER_READ_TOKEN": "read-secret"})


@pytest.fixture(scope="module")
def edge(module_stack, server):
    env = {"REJOINDER_READ_TOKEN": "read-secret", "REJOINDER_API_KEY": API_KEY}
    return module_stack.edge(server, "--cors-origin", "https://App.example:443/", env=env)


@pytest.mark.parametrize(
    ("service", "variable"), [("server", "REJOINDER_READ_TOKEN"), ("edge", "REJOINDER_API_KEY")]
)
def test_off_loopback_a_service_needs_its_token_to_start(service, variable, tmp_path):
    env = {"REJOINDER_STORE": str(tmp_path), "REJOINDER_CACHE_DIR": str(tmp_path), variable: " "}
    refused = rejoinder(service, "--host", "0.0.0.0", "--port", free_port(), env=env, check=False)
    assert refused.returncode == 2
    assert variable in refused.stderr


def test_a_server_without_an_admin_token_takes_no_writes(stack):
    server = stack.server(env={"REJOINDER_ADMIN_TOKEN": ""})
    for token in (None, "anything"):
        assert server.client(token).put("/release", json={}).status_code == 403


def test_the_edge_needs_its_key_for_all_but_health(edge):
    for client in (edge.client(), edge.client("wrong")):
        for method, path in (("POST", "/respond"), ("POST", "/rank"), ("DELETE", "/cache")):
            assert client.request(method, path, json=HELLO).status_code == 401
        assert client.get("/readyz").is_success
    assert "secret" not in edge.log()


def test_a_wrong_read_token_is_named_as_the_cause(stack, server):
    edge = stack.edge(server, ready=False)
    eventually(lambda: "REJOINDER_READ_TOKEN" in edge.http.get("/readyz").text)


def test_cors_is_only_for_the_configured_origin(edge, server):
    def allowed(service, origin):
        headers = service.http.get("/healthz", headers={"Origin": origin}).headers
        return headers.get("Access-Control-Allow-Origin")

    assert allowed(edge, "https://app.example") == "https://app.example"
    assert allowed(edge, "https://other.example") is None
    assert allowed(server, "https://app.example") is None

    preflight = {
        "Origin": "https://app.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
        "Access-Control-Request-Private-Network": "true",
    }
    answer = edge.client().options("/respond", headers=preflight).raise_for_status()
    assert answer.headers["Access-Control-Allow-Private-Network"] == "true"


@pytest.mark.parametrize("origin", ["app.example", "https://", "https://*.example", "http://a:b"])
def test_an_origin_that_could_never_match_is_refused(origin):
    with pytest.raises(InputError, match="--cors-origin"):
        allow_origins(None, [origin])


@pytest.fixture(scope="module")
def tokenless(module_stack):
    """Both services, each with room for 128 open files."""
    with pytest.MonkeyPatch.context() as patch:
        limited = ["sh", "-c", 'ulimit -n 128; exec "$@"', "sh", *harness.REJOINDER]
        patch.setattr(harness, "REJOINDER", limited)
        server = module_stack.server()
        return server, module_stack.edge(server, ready=False)


def test_without_a_token_only_local_names_are_answered(tokenless, edge):
    def status(service, host):
        return service.http.get("/healthz", headers={"Host": host}).status_code

    for service in tokenless:
        for host in ("localhost:8000", "app.localhost", "127.0.0.1", "[::1]:8000", "edge"):
            assert status(service, host) == 200
        for host in ("rebound.example:8000", "localhost.example", "127.0.0.1.example", "example."):
            assert status(service, host) == 400
    assert status(edge, "edge.example") == 200


@pytest.mark.slow
@pytest.mark.parametrize("sent", [b"", b"GET /healthz HT", b"GET /healthz HTTP/1.1\r\n\r\n"])
def test_silent_connections_lock_nobody_out(tokenless, sent):
    for service in tokenless:
        with ExitStack() as sockets:
            for _ in range(200):
                with suppress(ConnectionError):
                    sockets.enter_context(connect(service)).sendall(sent)
            eventually(lambda s=service: s.client().get("/healthz").is_success, seconds=5)
        assert 1 <= service.log().count("connections: closing") <= 2 * LINES_A_MINUTE


def connect(service):
    return socket.create_connection(("127.0.0.1", service.port), timeout=20)


def answer_to(service, request):
    """All that comes back before the connection ends."""
    received = b""
    with connect(service) as connection, suppress(ConnectionError):
        with suppress(ConnectionError):
            connection.sendall(request)
        while more := connection.recv(2**16):
            received += more
    return received


def test_what_comes_before_a_body_is_bounded(edge, server):
    start, end = b"GET /healthz HTTP/1.1\r\nConnection: close\r\n", b"\r\n\r\n"
    chunked = b"POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"
    for service in (edge, server):
        assert b" 200 " in answer_to(service, start + b"Cookie: " + b"x" * 60_000 + end)
        assert b" 431 " in answer_to(service, start + b"Cookie: " + b"x" * MAX_HEAD_BYTES)
        with growth_under(service, megabytes=20):
            for flood in (
                start + b"Cookie: " + b"x" * 50_000_000 + end,
                start + b"A: b\r\n" * 2_000_000 + end,
                b"GET /" + b"x" * 50_000_000,
                chunked + b"Trailer: " + b"x" * 50_000_000,
                b"GET /healthz HTTP/1.1\r\n\r\n" * 100_000,
            ):
                assert answer_to(service, flood).count(b" 200 ") < 1000


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_to_upgrade_is_answered_in_http_1(edge, chunked):
    body = json.dumps({"messages": chat("Where is my parcel?" + " " * 20_000)}).encode()
    head = (  # as Java's HttpClient writes it
        "POST /respond HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nHost: edge\r\n"
        f"HTTP2-Settings: AAEAAEAAAAIAAAAA\r\nUpgrade: h2c\r\nAuthorization: Bearer {API_KEY}\r\n"
    ).encode()
    if chunked:
        request = head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (
            len(body),
            body,
        )
    else:
        request = head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    last = b"GET /healthz HTTP/1.1\r\nConnection: Upgrade, close\r\nUpgrade: websocket\r\n\r\n"
    answers = answer_to(edge, request * 2 + last)
    assert (answers.count(b"HTTP/1.1 200"), answers.count(b'"replies":[{')) == (3, 2)


def with_turns(count):
    """Each of them is encoded, and none has been seen before."""
    said = [f"Where is order {uuid4().hex}? " * 4 for _ in range(count)]
    return json.dumps({"messages": chat(*said)}).encode()


@pytest.mark.slow
def test_more_long_calls_than_may_run_at_once_all_end(stack, server):
    edge = stack.edge(server, env={"REJOINDER_READ_TOKEN": "read-secret"})
    bodies = [with_turns(count) for count in [401] * 8 + [1] * 8]
    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = pool.map(lambda body: edge.http.post("/respond", content=body), bodies)
        assert [answer.status_code for answer in answers] == [200] * len(bodies)


def test_work_is_dropped_when_its_caller_hangs_up(edge):
    def answered():
        return edge.metric("rejoinder_edge_respond_seconds_count")

    body = with_turns(999)
    head = (
        f"POST /respond HTTP/1.1\r\nAuthorization: Bearer {API_KEY}\r\nContent-Length: {len(body)}"
    )
    before, spent = answered(), edge.metric("process_cpu_seconds_total")
    with ExitStack() as sockets:
        for _ in range(8):
            sockets.enter_context(connect(edge)).sendall(f"{head}\r\n\r\n".encode() + body)
        eventually(lambda: edge.metric("process_cpu_seconds_total") > spent + 0.1)
        assert edge.http.get("/healthz").is_success
    for _ in range(8):  # by when the others would have ended too
        edge.http.post("/respond", content=body).raise_for_status()
    assert answered() - before < 8 + 4
    assert "Traceback" not in edge.log()


@contextmanager
def growth_under(service, megabytes):
    Path(f"/proc/{service.process.pid}/clear_refs").write_text("5")  # resets the peak
    before = service.megabytes()
    yield
    assert service.megabytes("VmHWM") - before < megabytes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "requests"), [("edge", hostile.for_the_edge), ("server", hostile.for_the_server)]
)
def test_no_body_swells_a_service(request, name, requests):
    service = request.getfixturevalue(name)
    for kind, (path, body, status) in requests().items():
        with growth_under(service, megabytes=50):
            answer = service.http.post(path, content=body, headers=JSON)
            assert answer.status_code == status, kind


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(edge, server, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    for service, path in ((edge, "/respond"), (server, "/replies")):
        assert service.http.post(path, content=iter([body]) if chunked else body).status_code == 413


@pytest.mark.parametrize("body", [b"[" * 100_000, b'{"messages": "\xff"}', b"{", b'{"top_k": NaN}'])
def test_what_is_not_json_within_limits_is_refused(edge, server, body):
    for service, path in ((edge, "/respond"), (server, "/replies")):
        response = service.http.post(
            path, content=body, headers={"Content-Type": "application/json"}
        )
        assert response.status_code == 422


@pytest.mark.parametrize(("connections", "sent"), [(MAX_REQUESTS + 1, 1), (12, 900_000)])
def test_unfinished_requests_are_bounded_in_number_and_in_bytes(edge, connections, sent):
    head = (
        f"POST /respond HTTP/1.1\r\nHost: edge\r\nAuthorization: Bearer {API_KEY}\r\n"
        f"Content-Length: {MAX_BODY_BYTES}\r\n\r\n"
    )
    with ExitStack() as sockets, selectors.DefaultSelector() as answered:
        for _ in range(connections):
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", edge.port)))
            connection.sendall(head.encode() + b" " * sent)
            answered.register(connection, selectors.EVENT_READ)
        [(refused, _), *_] = answered.select(timeout=8)
        assert refused.fileobj.recv(100).startswith(b"HTTP/1.1 503")
        assert edge.http.get("/healthz").is_success
    eventually(lambda: edge.http.post("/respond", json=HELLO).is_success)


@pytest.mark.slow
def test_a_body_that_stops_arriving_is_given_up(edge):
    head = f"POST /respond HTTP/1.1\r\nHost: edge\r\nAuthorization: Bearer {API_KEY}\r\n"
    with connect(edge) as connection:
        connection.settimeout(3 * BODY_SECONDS)
        connection.sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_metrics_count_what_happened(edge, server):
    before = edge.metric("rejoinder_edge_no_match_total")
    edge.respond("zxcvb qwrtp")
    assert edge.metric("rejoinder_edge_no_match_total") == before + 1
    assert edge.metric("rejoinder_edge_respond_seconds_count") > before
    assert edge.metric("rejoinder_edge_in_sync") == 1
    assert 0 < edge.metric("rejoinder_edge_release_age_seconds") < 3600
    assert 0 < server.metric("rejoinder_server_release_age_seconds") < 3600


@pytest.mark.slow
@pytest.mark.parametrize(("name", "token"), [("edge", API_KEY), ("server", ADMIN_TOKEN)])
def test_schemathesis_finds_no_server_error(request, name, token):
    service = request.getfixturevalue(name)
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) >= 7
    modes = schemathesis.GenerationMode
    cases = [operation.as_strategy(mode) for operation in operations for mode in modes]

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.one_of(cases))
    def check(case):
        case.call_and_validate(service.url, headers=bearer(token), checks=[not_a_server_error])

    check()


@pytest.mark.slow
def test_the_api_docs_work_with_no_internet_and_no_token(edge, server):
    with chromium() as browser:
        for service, path in ((edge, "/feedback"), (server, "/release/rollback")):
            page, outside = browser.new_page(), []
            page.route(lambda url, s=service: not url.startswith(s.url), outside.append)
            page.goto(f"{service.url}/docs")
            expect(page.get_by_text(path, exact=True)).to_be_visible(timeout=20_000)
            assert outside == []
