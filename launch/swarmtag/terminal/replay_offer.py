"""Leads from a match that is over to its replay."""

import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import click

from swarmtag.terminal.console import console, say
from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import Plan
from swarmtag_ground.page.replay import ReplayFeed, replay_command
from swarmtag_ground.recording.layout import PATTERN
from swarmtag_ground.recording.reader import Recording

OFFER = 30.0  # s for which the replay waits for its first viewer, so that a script ends by itself
RELOAD = 3.0  # s for which it waits for a viewer to come back
LOOK = 0.2  # s


@contextmanager
def replay_offer(plan: Plan, folder: Path, page_opened: bool) -> Iterator[None]:
    """Says how to see the match again. For a person at the command line, it also serves the
    replay at the page's address, once the command has printed its result or its error."""
    command = click.get_current_context(silent=True)
    try:
        yield
    finally:
        if any(folder.glob(PATTERN)):
            say(f"Watch it again with: {replay_command(folder)}")
            attended = page_opened and console.is_terminal and sys.stdout.isatty()
            interrupted = isinstance(sys.exception(), KeyboardInterrupt | SystemExit)
            ours = command and command.params.get("as_json") is False
            if command and ours and attended and not interrupted:
                command.find_root().call_on_close(partial(_serve, plan, folder))


def _serve(plan: Plan, folder: Path) -> None:
    """Neither Ctrl-C nor a port that has been taken meanwhile changes how the command ends."""
    from swarmtag_ground.page.server import PageServer

    with suppress(KeyboardInterrupt, InputError):
        feed = ReplayFeed(Recording(folder))
        with closing(PageServer(feed, plan.page_host, plan.page_port, secrets.token_hex())) as page:
            say(f"{page.url} offers it for {OFFER:g} s, or while it is watched (Ctrl-C ends it)")
            deadline = time.monotonic() + OFFER
            while time.monotonic() < deadline:
                time.sleep(LOOK)
                if page.watched:
                    deadline = time.monotonic() + RELOAD
