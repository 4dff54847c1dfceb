"""A match in the background, and pages that watch it, for the station's benchmarks."""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import aiohttp
import psutil
from playwright.sync_api import sync_playwright
from process_tree import cpu_seconds

from swarmtag_ground.station_file import load_station_file

SWARMTAG = [sys.executable, "-m", "swarmtag"]


class Run:
    def __init__(self, folder, *options):
        command = [*SWARMTAG, "match", *options, "--headless", "--out", folder]
        self.launcher = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while not (station_file := load_station_file(folder)):
            if self.launcher.poll() is not None:
                sys.exit(f"This did not start: {command}")
            time.sleep(0.2)
        self.station_file = station_file

    def close(self):
        self.launcher.terminate()
        self.launcher.wait()

    def cpu_seconds(self):
        return cpu_seconds(self.station_file.pid)

    def megabytes(self):
        return psutil.Process(self.station_file.pid).memory_info().rss / 1e6

    def scene(self):
        with ThreadPoolExecutor(1) as pool:  # Playwright has this thread's event loop
            return pool.submit(asyncio.run, self._watch(lambda: True)).result()

    def until_play(self):
        while not (truth := self.scene()["truth"]) or truth["over"]:
            time.sleep(1)

    @contextmanager
    def watched(self, count):
        """By clients that ask as the page does, but draw nothing."""
        done = threading.Event()

        async def watch_all():
            await asyncio.gather(*(self._watch(done.is_set) for _ in range(count)))

        thread = threading.Thread(target=asyncio.run, args=(watch_all(),))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    @contextmanager
    def stalled(self):
        """A client asks for a thousand scenes, and reads none."""
        with socket.create_connection(("127.0.0.1", urlsplit(self.station_file.url).port)) as page:
            page.sendall(
                b"GET /feed HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
                b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
            )
            page.recv(12)
            page.sendall(b"\x81\x82\0\0\0\0{}" * 1000)
            yield

    async def _watch(self, is_done):
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{self.station_file.url}feed") as feed,
        ):
            await feed.receive()
            ask = {"since": 1e9}
            while True:
                await feed.send_json(ask)
                scene = json.loads(await feed.receive_str())
                if is_done():
                    return scene
                if truth := scene["truth"]:
                    ask = {"since": truth["time"]}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        yield browser.new_context(viewport={"width": 1366, "height": 768})
        browser.close()
