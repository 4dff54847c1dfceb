"""Drives the stock Chromium and Firefox. Playwright reaches Firefox through WebDriver BiDi."""

import shlex
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from swarmtag_ground.page.replay import ReplayFeed
from swarmtag_ground.page.server import PageServer
from swarmtag_ground.recording.reader import Recording

PATIENCE = 120_000  # ms
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
OPTIONS = {
    "chromium": {"args": ["--disable-background-networking"]},
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": OFFLINE},
}
RELAY = Path(__file__).with_name("firefox_relay.py")

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """A module's tests share each browser. No more may: Playwright holds the event loop."""
    browsers = {}

    def get(name):
        if not (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
            pytest.skip(f"needs {name.title()} on the PATH")
        if name not in browsers:
            if name == "firefox":
                command = shlex.join([sys.executable, str(RELAY), program])
                program = tmp_path_factory.mktemp("relay") / name
                program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
                program.chmod(0o700)
            browsers[name] = playwright[name].launch(executable_path=program, **OPTIONS[name])
        return browsers[name]

    with sync_playwright() as playwright:
        yield get
        for browser in browsers.values():
            browser.close()


@pytest.fixture(params=PROGRAMS)
def browser(request):
    return request.param


@pytest.fixture
def page(launch, browser):
    """No tab may ask anything of another host, or meet an error."""
    with launch(browser).new_context(viewport={"width": 1000, "height": 640}) as context:
        faults = []
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("dialog", lambda dialog: faults.append(dialog))
        context.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r))
        yield context.new_page()
    # Firefox counts a station that has gone as an error.
    assert not [fault for fault in faults if "establish a connection" not in str(fault)]


@pytest.fixture
def serve():
    """`serve(path)` gives the address of a recording's replay."""
    with ExitStack() as stack:

        def start(path, port=0):
            server = PageServer(ReplayFeed(Recording(path)), "127.0.0.1", port, "unused")
            return stack.enter_context(closing(server)).url

        yield start


@pytest.fixture
def button(page):
    return lambda name: page.get_by_role("button", name=name, exact=True)


@pytest.fixture
def cell(page):
    """`cell(vehicle, column)` of the table of vehicles."""
    return lambda vehicle, column=0: page.locator(f"tr[data-vehicle='{vehicle}'] td").nth(column)
