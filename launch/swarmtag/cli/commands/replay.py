from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from swarmtag.cli import options

if TYPE_CHECKING:
    from swarmtag_ground.recording.reader import Recording

NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("replay")
@click.argument("path", metavar="[RECORDING]", required=False, type=click.Path(path_type=Path))
@click.option("--acmi", type=NEW_FILE, help="Export for Tacview.")
@click.option("--csv", type=NEW_FILE, help="Export a row for each vehicle at each step.")
@click.option("--tlog", type=options.FOLDER, help="Export a MAVLink log for each vehicle.")
@click.option("--verify", is_flag=True, help="Check each recorded command against its model.")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="Of the page.")
@click.option("--listen", metavar="HOST", help="The page's address. Default: 127.0.0.1.")
@click.option("--headless", is_flag=True, help="Open no browser.")
@options.as_json
def command(
    path: Path | None,
    acmi: Path | None,
    csv: Path | None,
    tlog: Path | None,
    verify: bool,
    port: int,
    listen: str | None,
    headless: bool,
    as_json: bool,
) -> None:
    """Watch, export or verify a recording.

    RECORDING is a run's folder or an .mcap file. Default: the newest run under runs/.
    """
    from swarmtag_core.errors import InputError
    from swarmtag_ground.recording.acmi import write_acmi
    from swarmtag_ground.recording.reader import Recording
    from swarmtag_ground.recording.table import write_csv

    if as_json and not verify:
        raise InputError("--json prints the verdict of --verify. Add that, or leave --json out.")
    recording = Recording(path or _newest_run())
    if acmi:
        _export(recording, write_acmi, acmi)
    if csv:
        _export(recording, write_csv, csv)
    if tlog:
        _export_tlogs(recording, tlog)
    if verify:
        _verify(recording, as_json)
    if not (acmi or csv or tlog or verify):
        _serve(recording, listen, port, headless)


def _newest_run() -> Path:
    from swarmtag_core.errors import InputError
    from swarmtag_ground.recording.recorder import PATTERN

    if files := list(Path("runs").glob(f"*/{PATTERN}")):
        return max(files, key=lambda file: file.stat().st_mtime).parent
    raise InputError("There is no recording under runs/. Name a run's folder or an .mcap file.")


def _export(recording: Recording, write: Callable[[Recording, TextIO], None], path: Path) -> None:
    from swarmtag_core.errors import InputError

    try:
        with path.open("x", encoding="utf-8", newline="") as file:
            try:
                write(recording, file)
                file.flush()
            except BaseException:
                path.unlink()  # half an export would pass for a short match
                raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name another file.") from None
    click.echo(f"Wrote {path}", err=True)


def _export_tlogs(recording: Recording, folder: Path) -> None:
    from swarmtag_core.errors import InputError
    from swarmtag_core.storage.folders import make_folder
    from swarmtag_ground.recording.tlog import write_tlogs

    make_folder(folder, "Choose another --tlog.")
    try:
        write_tlogs(recording, folder)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    click.echo(f"Wrote a log for each vehicle in {folder}", err=True)


def _verify(recording: Recording, as_json: bool) -> None:
    import msgspec

    from swarmtag.replay.verification import verify
    from swarmtag_core.errors import InputError

    verdict = verify(recording)
    if not verdict.decisions:
        raise InputError(f"{recording.path} holds no decision to verify: play never began.")
    if as_json:
        click.echo(msgspec.json.encode(verdict))
    elif verdict.mismatches:
        click.echo(
            f"{verdict.mismatches:,} of {verdict.decisions:,} commands differ from their models'. "
            f"The first: {verdict.first_mismatch}."
        )
    else:
        click.echo(
            f"All {verdict.decisions:,} commands match their models. "
            f"The largest difference is {verdict.largest_difference:.2g}."
        )
    if verdict.mismatches:
        raise SystemExit(1)


def _serve(recording: Recording, host: str | None, port: int, headless: bool) -> None:
    import secrets
    import signal
    from contextlib import closing

    from swarmtag.cli.scoreboard import open_browser
    from swarmtag_core.live.plan import LOOPBACK
    from swarmtag_ground.page.replay import ReplayFeed
    from swarmtag_ground.page.server import PageServer

    feed = ReplayFeed(recording)
    with closing(PageServer(feed, host or LOOPBACK, port, secrets.token_hex())) as page:
        click.echo(f"Replaying {recording.path} at {page.url} (Ctrl-C ends it)", err=True)
        if not headless:
            open_browser(page.url)
        while True:
            signal.pause()
