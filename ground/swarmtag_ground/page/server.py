"""Serves the page from its own thread. Whoever reaches it may watch, but controls need a token."""

import asyncio
import contextlib
import hmac
import ipaddress
import socket
import threading
from pathlib import Path
from typing import Any, Protocol

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.page.scenes import Ask, Intro, PageScene

FILES = Path(__file__).with_name("static")
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MAX_REQUEST_BYTES = 8192
MAX_PATIENCE = 600.0  # s for which a control may wait on its confirmations
FAREWELL = 0.3  # s in which open pages may fetch the last scene

_encode = msgspec.json.Encoder().encode


class Feed(Protocol):
    intro: Intro

    async def scene(self, ask: Ask, shown: Any) -> tuple[PageScene, Any]:
        """A scene, and what to pass as `shown` to get the one after it."""

    async def damage(self) -> list[str]: ...

    async def control(self, control: Control, patience: float) -> Receipt: ...


class PageServer:
    def __init__(self, feed: Feed, host: str, port: int, token: str) -> None:
        """Port 0 is any that is free."""
        self._feed, self._host, self._token = feed, host, token
        try:
            listener = socket.create_server((host, port))
        except OSError as error:
            raise InputError(
                f"The page cannot listen on {host}:{port}: {error.strerror}. "
                "Change --listen or --port."
            ) from None
        address, port = listener.getsockname()
        self.url = f"http://{LOOPBACK if address == '0.0.0.0' else host}:{port}/"
        self._files = {path.name: path for path in FILES.iterdir() if path.suffix in TYPES}
        self._watchers: set[object] = set()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(self._serve(listener),), daemon=True
        )
        self._thread.start()

    @property
    def watched(self) -> bool:
        """Whether a page that has asked for a scene is still connected."""
        return bool(self._watchers)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(10 * FAREWELL)
        if not self._thread.is_alive():
            self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/feed", self._watch)
        app.router.add_get("/damage", self._damage)
        app.router.add_get("/control", self._authorise)
        app.router.add_post("/control", self._control)
        app.router.add_get("/{name:[^/]*}", self._file)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=FAREWELL / 3)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await self._closing.wait()
        await asyncio.sleep(FAREWELL if self._watchers else 0)
        await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point a name of its own at this address, but cannot forge these headers.
        host = request.headers.get("Host", "")
        name = host.rpartition(":")[0] or host
        if name.lower() not in ("localhost", self._host.lower()) and not _is_address(name):
            raise web.HTTPForbidden(text="The station does not answer to this name.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Another site's page may not use the station.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        if not (path := self._files.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        return web.Response(
            body=path.read_bytes(),
            content_type=TYPES[path.suffix],
            charset="utf-8",
            headers=HEADERS,
        )

    async def _damage(self, request: web.Request) -> web.Response:
        return web.json_response(await self._feed.damage(), headers=HEADERS)

    async def _watch(self, request: web.Request) -> web.StreamResponse:
        page = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await page.prepare(request)
        shown: object = None
        try:
            await page.send_frame(_encode(self._feed.intro), WSMsgType.TEXT)
            async for message in page:
                if message.type == WSMsgType.TEXT:
                    ask = msgspec.json.decode(message.data, type=Ask)
                    self._watchers.add(request.task)
                    scene, shown = await self._feed.scene(ask, shown)
                    await page.send_frame(_encode(scene), WSMsgType.TEXT)
        except (InputError, msgspec.DecodeError) as error:
            with contextlib.suppress(ConnectionError):
                await page.send_json({"error": str(error)})
        except ConnectionError:
            pass
        finally:
            self._watchers.discard(request.task)
        return page

    async def _authorise(self, request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            raise web.HTTPForbidden(
                text="Controls need this run's token. Open the address that the terminal shows."
            )
        return web.Response(status=204, headers=HEADERS)

    async def _control(self, request: web.Request) -> web.Response:
        await self._authorise(request)
        try:
            control = msgspec.json.decode(await request.read(), type=Control)
            patience = float(request.query.get("wait", 0))
            if not 0 <= patience <= MAX_PATIENCE:
                raise ValueError(f"wait must be from 0 to {MAX_PATIENCE:g} s.")
        except ValueError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        try:
            receipt = await self._feed.control(control, patience)
        except InputError as error:
            raise web.HTTPConflict(text=str(error)) from None
        return web.Response(body=_encode(receipt), content_type="application/json")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
