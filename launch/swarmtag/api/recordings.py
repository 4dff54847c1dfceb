"""Opens, watches, exports and verifies recordings."""

import secrets
import signal
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from swarmtag.api.arguments import AnyPath, Headless, Listen, PagePort
from swarmtag.api.entry_points import About, public
from swarmtag.api.results import Outcome
from swarmtag_core.errors import CheckError, InputError
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.storage.files import explained
from swarmtag_core.storage.folders import make_folder

if TYPE_CHECKING:
    from swarmtag_ground.recording.reader import Recording

type RecordingPath = Annotated[
    AnyPath | None,
    About("A run's folder or an .mcap file. Default: the newest under runs/.", "RECORDING"),
]


@dataclass
class Verification(Outcome):
    """How the recorded commands compare with what their models give."""

    decisions: int = 0
    mismatches: int = 0
    largest_difference: float = 0.0
    first_mismatch: str = ""

    def _content(self) -> object:
        return vars(self)

    def __rich__(self) -> str:
        if self.mismatches:
            return (
                f"{self.mismatches:,} of {self.decisions:,} commands differ from their models'. "
                f"The first: {self.first_mismatch}."
            )
        return (
            f"All {self.decisions:,} commands match their models. "
            f"The largest difference is {self.largest_difference:.2g}."
        )


@public
def load(path: RecordingPath = None) -> Recording:
    """Open a recording."""
    from swarmtag_ground.recording.reader import Recording
    from swarmtag_ground.recording.recorder import PATTERN

    if path is not None:
        return Recording(Path(path))
    if files := list(Path("runs").glob(f"*/{PATTERN}")):
        return Recording(max(files, key=lambda file: file.stat().st_mtime).parent)
    raise InputError("There is no recording under runs/. Name a run's folder or an .mcap file.")


@public
def replay(
    path: RecordingPath = None,
    *,
    acmi: Annotated[AnyPath | None, About("Export for Tacview.", "FILE")] = None,
    csv: Annotated[AnyPath | None, About("Export a row for each vehicle and step.", "FILE")] = None,
    tlog: Annotated[AnyPath | None, About("Export a MAVLink log for each vehicle.", "DIR")] = None,
    verify: Annotated[bool, About("Check each recorded command against its model.")] = False,
    port: PagePort = None,
    listen: Listen = None,
    headless: Headless = False,
) -> Verification | None:
    """Export or verify a recording, or else show it in the page until Ctrl-C."""
    from swarmtag.terminal.console import say
    from swarmtag_ground.recording.acmi import write_acmi
    from swarmtag_ground.recording.table import write_csv
    from swarmtag_ground.recording.tlog import write_tlogs

    recording = load(path)
    for write, file in ((write_acmi, acmi), (write_csv, csv)):
        if file:
            _export(recording, write, Path(file))
            say(f"Wrote {file}")
    if tlog:
        make_folder(Path(tlog), "Choose another --tlog.")
        write_tlogs(recording, Path(tlog))
        say(f"Wrote a log for each vehicle in {tlog}")
    if not (acmi or csv or tlog or verify):
        _serve(recording, listen, port, headless)
    return _verify(recording) if verify else None


def _export(recording: Recording, write: Callable[[Recording, TextIO], None], path: Path) -> None:
    with (
        explained(path, "Name another file."),
        path.open("x", encoding="utf-8", newline="") as file,
    ):
        try:
            write(recording, file)
            file.flush()
        except BaseException:
            path.unlink()  # half an export would pass for a short match
            raise


def _verify(recording: Recording) -> Verification:
    from swarmtag.replay.verification import verify

    verification = verify(recording)
    if not verification.decisions:
        raise InputError(f"{recording.path} holds no decision to verify: play never began.")
    if verification.mismatches:
        raise CheckError("The recording differs from its models.").after(verification)
    return verification


def _serve(recording: Recording, host: str | None, port: int | None, headless: bool) -> None:
    from swarmtag.terminal.console import say
    from swarmtag.terminal.scoreboard import open_browser
    from swarmtag_ground.page.replay import ReplayFeed
    from swarmtag_ground.page.server import PageServer

    feed = ReplayFeed(recording)
    with closing(PageServer(feed, host or LOOPBACK, port or 0, secrets.token_hex())) as page:
        say(f"Replaying {recording.path} at {page.url} (Ctrl-C ends it)")
        if not headless:
            open_browser(page.url)
        while True:
            signal.pause()
