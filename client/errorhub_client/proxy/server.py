"""The proxy's HTTP side: it takes the agent's requests, and sends it a recorded reply or the provider's."""

import contextlib
import functools
import json
import secrets
import selectors
import socket
import socketserver
import ssl
import threading
import zlib
from collections.abc import Iterable, Mapping
from http.server import BaseHTTPRequestHandler

import httpx

from errorhub_client.proxy import bodies, upstreams
from errorhub_client.proxy.player import Exchange, Player
from errorhub_client.replay import apis
from errorhub_client.replay.tape import Call, ReplayError

# Of one connection, or of the body as it was encoded there.
NOT_FORWARDED = frozenset(
    {"connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding"}
    | {"upgrade", "host", "expect", "content-length", "content-encoding", "accept-encoding"}
)
# What these routes answer is itself a credential. They go to the provider, unrecorded, in a replay too.
ISSUE_CREDENTIALS = ("/oauth/", "/realtime/", "/chatkit/sessions", "api_keys", "service_accounts")
TIMEOUT = httpx.Timeout(None, connect=30)  # how long to wait for a reply is up to the agent
POLL_SECONDS = 0.02


class Proxy(socketserver.ThreadingTCPServer):
    """Only who knows the random start of its paths can use it, and only the agent's environment holds that."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, player: Player, environment: Mapping[str, str]) -> None:
        self.player, self.environment, self.upstreams = player, environment, upstreams.find(environment)
        self.token, self.is_open = secrets.token_hex(16), True
        self._clients: dict[str | None, httpx.Client] = {}
        self._lock = threading.Lock()
        player.credentials.add(self.token)
        super().__init__((upstreams.HOST, 0), Handler)

    @property
    def variables(self) -> dict[str, str]:
        address = f"http://{upstreams.HOST}:{self.server_address[1]}/{self.token}"
        own = {name: f"{address}/{name.lower()}" for name in self.upstreams}
        return own | upstreams.past_other_proxies(self.environment)

    def client(self, variable: str) -> httpx.Client:
        """It honours HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE, as the SDKs do. OPENAI_PROXY is LangChain's."""
        through = self.environment.get("OPENAI_PROXY") or None if variable == "OPENAI_API_BASE" else None
        with self._lock:
            if through not in self._clients:
                limits = httpx.Limits(max_connections=None)
                self._clients[through] = httpx.Client(
                    timeout=TIMEOUT, limits=limits, proxy=through, verify=_authorities(), follow_redirects=True
                )
            return self._clients[through]

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True).start()

    def stop(self) -> None:
        self.is_open = False
        self.shutdown()
        self.server_close()
        for client in list(self._clients.values()):
            client.close()


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: Proxy

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the agent has hung up
            super().handle()

    def log_message(self, *_: object) -> None:
        """The terminal is the agent's, and a path holds the token."""

    def do_POST(self) -> None:
        path, _, query = self.path.partition("?")
        token, variable, route = [*path.lstrip("/").split("/", 2), "", ""][:3]
        is_agent = secrets.compare_digest(token.encode(), self.server.token.encode())
        if not (is_agent and variable.upper() in self.server.upstreams and self.server.is_open):
            self._refuse(403, "This proxy serves only the agent that it was started for.", and_close=True)
        elif self.headers.get("Upgrade", "").lower() == "websocket":
            self._refuse(501, "Calls over a WebSocket cannot be recorded. Let the agent use HTTP.", and_close=True)
        else:
            try:
                body = self._body()
                url = upstreams.target(self.server.upstreams[variable.upper()], f"/{route}", query)
            except (ValueError, zlib.error, httpx.InvalidURL) as error:
                self._refuse(400, f"The request cannot be read: {error}", and_close=True)
            else:
                self._exchange(variable.upper(), f"/{route}", url, body)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _exchange(self, variable: str, route: str, url: httpx.URL, body: bytes) -> None:
        player, request = self.server.player, bodies.of_request(body, self.headers.get("Content-Type", ""))
        player.credentials.learn(url, self.headers.items(), request)
        api = apis.of_route(route, request) if self.command == "POST" else None
        call = Call(
            "model" if api else "http", api.name if api else f"{self.command} {route}", "assistant", request, 0, 0
        )
        exchange = Exchange(call, self._has_hung_up, is_retry=self.headers.get("X-Stainless-Retry-Count", "0") != "0")
        try:
            if not any(part in route for part in ISSUE_CREDENTIALS):
                player.begin(exchange)
            live = [] if exchange.served else player.live_requests(exchange)
        except ReplayError as error:
            self._refuse(400, str(error))
            return
        if exchange.served:
            self._serve(call)
        else:
            self._forward(exchange, variable, url, [body if r is request else json.dumps(r).encode() for r in live])

    def _serve(self, call: Call) -> None:
        if call.status is None:
            self._refuse(504, "On the tape, this call got no reply.")
            return
        headers = [("Content-Type", call.media_type or bodies.JSON), ("X-Should-Retry", "false")]
        self._begin(call.status, headers)
        for piece in bodies.of_reply(call):
            self._write(piece)
        self._finish(whole=call.cut_by != "provider")

    def _forward(self, exchange: Exchange, variable: str, url: httpx.URL, attempts: list[bytes]) -> None:
        try:
            reply = self._send(variable, url, attempts)
        except (httpx.HTTPError, ImportError, OSError, ValueError, RuntimeError) as error:
            cause = self.server.player.credentials.hidden(f"{type(error).__name__}: {error}", is_error=True)
            body = _error(f"The proxy cannot reach {upstreams.shown(url)}. {cause}")
            reply = httpx.Response(502, content=body, headers={"Content-Type": bodies.JSON})
        with contextlib.closing(reply):
            if self._has_hung_up():
                exchange.end("agent")
                self.close_connection = True
                return
            exchange.open(reply.status_code, reply.headers.get("Content-Type", ""))
            try:
                self._begin(reply.status_code, _forwarded(reply.headers.multi_items()))
                for piece in reply.iter_bytes():
                    exchange.pieces.append(piece)  # first, since the agent may end as soon as it has it
                    self._write(piece)
            except OSError:
                exchange.end("agent")
                raise
            except httpx.HTTPError:
                exchange.end("provider")
            else:
                exchange.end(None)
            self._finish(whole=exchange.call.cut_by is None)

    def _send(self, variable: str, url: httpx.URL, attempts: list[bytes]) -> httpx.Response:
        """A later body is tried if the provider refuses the one before it."""
        client, headers = self.server.client(variable), _forwarded(self.headers.items())
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers]
        for body in attempts:
            reply = client.send(client.build_request(self.command, url, content=body, headers=encoded), stream=True)
            if body is attempts[-1] or reply.status_code not in (400, 404):
                break
            reply.close()
        return reply

    def _body(self) -> bytes:
        if "chunked" in self.headers.get("Transfer-Encoding", "").lower():
            pieces = []
            while size := int(self.rfile.readline().partition(b";")[0], 16):
                pieces.append(self.rfile.read(size))
                self.rfile.readline()
            while self.rfile.readline().strip():  # trailers
                pass
            body = b"".join(pieces)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        encoding = self.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", "gzip", "deflate"):
            raise ValueError(f"it is compressed with {encoding}, and only gzip and deflate are known.")
        return body if encoding == "identity" else zlib.decompress(body, zlib.MAX_WBITS | 32)

    def _has_hung_up(self) -> bool:
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self.connection, selectors.EVENT_READ)
                return bool(selector.select(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True

    def _refuse(self, status: int, message: str, and_close: bool = False) -> None:
        """Asking again would not help, and the SDKs heed the header that says so."""
        headers = [("Content-Type", bodies.JSON), ("X-Should-Retry", "false")]
        self._begin(status, headers + [("Connection", "close")] * and_close)
        self._write(_error(message))
        self._finish(whole=True)

    def _begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self._has_body = status not in (204, 304)
        self.send_response_only(status)
        for name, value in [*headers, *[("Transfer-Encoding", "chunked")] * self._has_body]:
            self.send_header(name, value.encode("latin-1", "replace").decode("latin-1"))
        self.end_headers()

    def _write(self, piece: bytes) -> None:
        if piece and self._has_body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def _finish(self, whole: bool) -> None:
        """A reply that broke off must break off for the agent too."""
        if not whole:
            self.close_connection = True
        elif self._has_body:
            self.wfile.write(b"0\r\n\r\n")


@functools.cache
def _authorities() -> ssl.SSLContext:
    """Reading them takes longer than a replayed run does."""
    return httpx.create_ssl_context()


def _forwarded(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in NOT_FORWARDED]


def _error(message: str) -> bytes:
    """In a shape that both providers' SDKs read."""
    return json.dumps({"type": "error", "error": {"type": "errorhub_proxy", "message": message}}).encode()
