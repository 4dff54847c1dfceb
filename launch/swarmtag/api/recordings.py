"""Opens, watches, exports and verifies recordings."""

import secrets
import signal
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from swarmtag.api.arguments import AnyPath, Headless, Listen, PagePort
from swarmtag.api.entry_points import About, public
from swarmtag.api.results import Outcome
from swarmtag_core.errors import CheckError, InputError
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.storage.files import explained
from swarmtag_core.storage.folders import make_folder
from swarmtag_ground.recording.damage import Damage, DamageWarning
from swarmtag_models.compute.extras import require_extra

if TYPE_CHECKING:
    from swarmtag_ground.recording.reader import Recording

SUFFIXES = {"video": (".mp4", ".gif"), "figure": (".pdf", ".png", ".svg")}

type RecordingPath = Annotated[
    AnyPath | None,
    About(
        "A match's or an eval's folder, or an .mcap file. Default: the newest under runs/.",
        "RECORDING",
    ),
]


@dataclass
class Verification(Outcome):
    """How the recorded commands compare with what their models give.

    Attributes:
        decisions: How many commands were checked.
        mismatches: How many of them differ.
        unchecked: Commands that cannot be checked, as the model's memory or the model is lost.
        damage: What of the recording cannot be read. Its commands are in none of the counts.
    """

    decisions: int = 0
    mismatches: int = 0
    unchecked: int = 0
    largest_difference: float = 0.0
    first_mismatch: str = ""
    damage: list[Damage] = field(default_factory=list)

    def _content(self) -> object:
        return asdict(self)

    def __rich__(self) -> str:
        if self.mismatches:
            verdict = (
                f"{self.mismatches:,} of {self.decisions:,} commands differ from their models'. "
                f"The first: {self.first_mismatch}."
            )
        else:
            which = (
                "The {:,} commands checked"
                if self.unchecked or self.damage
                else "All {:,} commands"
            )
            verdict = (
                f"{which.format(self.decisions)} match their models. "
                f"The largest difference is {self.largest_difference:.2g}."
            )
        unchecked = (
            f"{self.unchecked:,} more cannot be checked: the model, or a report that its memory "
            "rests on, is lost."
        )
        return "\n".join([verdict, *[unchecked] * bool(self.unchecked), *map(str, self.damage)])


@public
def load(path: RecordingPath = None) -> Recording:
    """Open a recording, to read its steps, its events or its table."""
    from swarmtag_ground.recording.layout import PATTERN
    from swarmtag_ground.recording.reader import Recording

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
    video: Annotated[AnyPath | None, About("Film an episode, as .mp4 or .gif.", "FILE")] = None,
    figure: Annotated[
        AnyPath | None, About("Draw an episode's tracks and score, as .pdf, .png or .svg.", "FILE")
    ] = None,
    episode: Annotated[
        int | None,
        About("The one to film or draw, from 0. Default: the first.", "N", within=(0, 2**62)),
    ] = None,
    verify: Annotated[bool, About("Check each recorded command against its model.")] = False,
    port: PagePort = None,
    listen: Listen = None,
    headless: Headless = False,
) -> Verification | None:
    """Export or verify a recording, or else show it in the page until Ctrl-C.

    Of a damaged recording, all that is whole is exported and verified. It then ends in an error
    that says what is lost.
    """
    from swarmtag.terminal.console import say
    from swarmtag_ground.recording.acmi import write_acmi
    from swarmtag_ground.recording.table import write_csv

    _check_pictures(video, figure, episode)
    if not (acmi or csv or tlog or video or figure or verify):
        _serve(load(path), listen, port, headless)
    with warnings.catch_warnings(action="ignore", category=DamageWarning):
        recording = load(path)
        if video or figure:
            _draw(recording, episode, video, figure)
        for write, file in ((write_acmi, acmi), (write_csv, csv)):
            if file:
                with (
                    _new(Path(file)) as partial,
                    partial.open("w", encoding="utf-8", newline="") as text,
                ):
                    write(recording, text)
                say(f"Wrote {file}")
        if tlog:
            _write_tlogs(recording, Path(tlog))
            say(f"Wrote a log for each vehicle in {tlog}")
        verification = _verify(recording) if verify else None
    if damage := recording.damage:
        lines = [f"{recording.path} is not whole. All that is whole was read.", *map(str, damage)]
        raise CheckError("\n  ".join(lines)).after(verification)
    if verification and verification.mismatches:
        raise CheckError("The recording differs from its models.").after(verification)
    if verification and not verification.decisions:
        raise CheckError("No command could be checked.").after(verification)
    return verification


@contextmanager
def _new(path: Path) -> Iterator[Path]:
    """Where to write what becomes `path` once it is whole: half would pass for a short match."""
    with explained(path, "Name another file."):
        if path.exists(follow_symlinks=False):
            raise FileExistsError("File exists")
    with explained(path), TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        yield (partial := Path(folder, path.name))
        partial.rename(path)


def _check_pictures(video: AnyPath | None, figure: AnyPath | None, episode: int | None) -> None:
    for option, file in (("video", video), ("figure", figure)):
        if file and Path(file).suffix.lower() not in SUFFIXES[option]:
            raise InputError(f"--{option} {file}: end its name in {' or '.join(SUFFIXES[option])}.")
    if video or figure:
        require_extra("video")
    elif episode is not None:
        raise InputError("--episode picks what --video or --figure shows. Add one of them.")


def _draw(
    recording: Recording, number: int | None, video: AnyPath | None, figure: AnyPath | None
) -> None:
    from swarmtag.terminal.console import say
    from swarmtag_ground.pictures.episode import read_episode

    if not recording.header.has_game:
        raise InputError(f"{recording.path} is a SITL swarm's, and has no episode. Use --csv.")
    episode = read_episode(recording, number)
    if figure:
        from swarmtag_ground.pictures.figure import write_figure

        with _new(Path(figure)) as partial:
            write_figure(episode, partial)
        say(f"Wrote {figure}")
    if video:
        from swarmtag_ground.pictures.video import write_video

        with _new(Path(video)) as partial:
            write_video(episode, partial)
        say(f"Wrote {video}")


def _write_tlogs(recording: Recording, folder: Path) -> None:
    from swarmtag_ground.recording.tlog import write_tlogs

    make_folder(folder, "Choose another --tlog.")
    with explained(folder), TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
        write_tlogs(recording, Path(partial))
        for log in list(Path(partial).iterdir()):
            log.rename(folder / log.name)


def _verify(recording: Recording) -> Verification:
    from swarmtag.reruns.verification import verify

    verification = verify(recording)
    if not (verification.decisions or verification.unchecked or verification.damage):
        raise InputError(
            f"{recording.path} holds no decision to verify: play never began, or no model flew."
        )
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
            open_browser(page.url, niceness=0)
        while True:
            signal.pause()
