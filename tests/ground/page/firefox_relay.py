"""Starts Firefox for Playwright, and relays WebDriver BiDi between the two.

Playwright sets each context's colour scheme by a command that Firefox ESR 153 lacks. The page has
one scheme, so the relay answers that command itself.

    python firefox_relay.py FIREFOX [ARGUMENT ...]
"""

import asyncio
import socket
import sys
from functools import partial

from aiohttp import ClientSession, web

LACKING = "emulation.setMediaFeaturesOverride"
LISTENING = "WebDriver BiDi listening on "


async def relay(address, request):
    playwright = web.WebSocketResponse(max_msg_size=0)
    await playwright.prepare(request)
    async with (
        ClientSession() as session,
        session.ws_connect(address + request.path, max_msg_size=0) as firefox,
    ):

        async def answer():
            async for message in firefox:
                await playwright.send_str(message.data)
            await playwright.close()

        answering = asyncio.create_task(answer())
        async for message in playwright:
            if (command := message.json())["method"] == LACKING:
                await playwright.send_json({"type": "success", "id": command["id"], "result": {}})
            else:
                await firefox.send_str(message.data)
        answering.cancel()
    return playwright


async def main():
    firefox = await asyncio.create_subprocess_exec(*sys.argv[1:], stderr=asyncio.subprocess.PIPE)
    async for line in firefox.stderr:
        words, found, address = line.decode(errors="replace").strip().partition(LISTENING)
        if found:
            app, listener = web.Application(), socket.create_server(("127.0.0.1", 0))
            app.router.add_get("/session", partial(relay, address))
            await (runner := web.AppRunner(app)).setup()
            await web.SockSite(runner, listener).start()
            words = f"{LISTENING}ws://127.0.0.1:{listener.getsockname()[1]}"
        print(words, file=sys.stderr, flush=True)
    await firefox.wait()


if __name__ == "__main__":
    asyncio.run(main())
