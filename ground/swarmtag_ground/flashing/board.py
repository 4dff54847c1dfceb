"""One board of the fleet file, as the ground machine deals with it."""

import os
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from swarmtag_core import __version__
from swarmtag_core.boards.messages import Record, Request, Switch, Undo
from swarmtag_core.errors import InputError, RunError, SwarmtagError, suggest
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.fleet import Vehicle, load_fleet
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_ground.flashing.program import pack_program
from swarmtag_ground.flashing.ssh import SshSession
from swarmtag_ground.flashing.wheels import (
    OLDEST_PYTHON,
    Target,
    WheelCache,
    libraries_digest,
    list_wheels,
)

PATIENCE = 15.0  # s for which a board may stall
UPDATER, AGENT_SESSION = "swarmtag_onboard.board.updater", "swarmtag_onboard.board.agent_session"


class Manifest(msgspec.Struct, frozen=True):
    """What is installed on a board."""

    version: str
    program: str  # digests
    libraries: str
    python: str
    provider: str = CPU_PROVIDER


class Facts(msgspec.Struct, frozen=True):
    """What the installer finds there."""

    claimed: bool  # by this conversation
    running: bool  # its agent
    armed: bool
    systemd: bool
    caller: str  # the address from which SSH came; blank if that was the board's own
    machine: str
    python: tuple[int, int]
    libc: str
    manifest: Manifest | None

    @property
    def target(self) -> Target:
        return Target(self.machine, self.python, self.libc)


class Board:
    def __init__(
        self, vehicle: Vehicle, folder: Path | None = None, patience: float = PATIENCE
    ) -> None:
        """`folder` is that of the fleet file, which only an installation needs."""
        assert vehicle.host is not None
        self.vehicle, self.host = vehicle, vehicle.host
        self.step = "connecting"  # for the progress display
        self.facts: Facts | None = None
        self.record: Record | None = None  # as last heard
        self.in_doubt = False  # whether a change of its model went unconfirmed
        self.error: SwarmtagError | None = None  # the first
        self._wheels = None  # to download
        if folder and vehicle.wheels:
            self._wheels = list_wheels(folder / os.path.expanduser(vehicle.wheels))  # noqa: PTH111
        self._patience = patience
        self._session: SshSession | None = None

    @property
    def session(self) -> SshSession:
        assert self._session
        return self._session

    async def attempt(self, work: Callable[[Board], Awaitable[object]]) -> None:
        """Keep any error, so that one board's trouble does not stop the others."""
        try:
            await work(self)
        except SwarmtagError as error:
            self.error, self.step = self.error or error, "failed"
        except OSError as error:
            problem = RunError(f"{error.filename or 'This machine'}: {error.strerror}.")
            self.error, self.step = self.error or problem, "failed"

    async def look(self, claim: bool = False) -> Facts:
        self._session = await SshSession.begin(self.host, self.vehicle.python, self._patience)
        try:
            self.facts = await self.session.ask({"do": "look", "claim": claim}, Facts)
        except RunError as error:
            check = f"`ssh HOST {shlex.quote(self.vehicle.python)} -V` works with no prompt"
            raise RunError(f"{str(error).rstrip('.')}. See that {check}.") from None
        return self.facts

    async def claim(self) -> Facts:
        """Have the board to this conversation alone. No agent can start on it meanwhile."""
        facts = await self.look(claim=True)
        if facts.armed:
            raise InputError("Its vehicle is armed. End the match first.")
        if not facts.claimed:
            raise InputError("A match or another flash is using it. End that first.")
        if facts.running:
            raise InputError("Its agent is running. End it: systemctl --user stop swarmtag")
        return facts

    def wanted_manifest(self, facts: Facts) -> Manifest:
        libraries = libraries_digest(facts.target, self._wheels)
        python, provider = self.vehicle.python, self.vehicle.provider
        return Manifest(__version__, pack_program().digest, libraries, python, provider)

    async def install(self, facts: Facts, cache: WheelCache, reset: bool) -> None:
        """Send what is missing or out of date. It replaces nothing until the model is switched."""
        if facts.python < OLDEST_PYTHON:
            raise InputError(
                f"Its Python is {facts.target.version}, but the agent needs 3.10 or later. "
                "Name a newer one as `python` in the fleet file."
            )
        wanted, held = self.wanted_manifest(facts), None if reset else facts.manifest
        if held == wanted:
            return
        wheels = None
        if not held or held.libraries != wanted.libraries:
            self.step = "gathering wheels"
            wheels = await cache.gather(facts.target) if self._wheels is None else self._wheels
        self.step = "installing"
        archive, contents = pack_program().archive, [cache.read(wheel) for wheel in wheels or ()]
        order = {
            "do": "install",
            "manifest": wanted,
            "python": self.vehicle.python.removeprefix("~/"),
            "program": len(archive),
            "wheels": None if wheels is None else [len(content) for content in contents],
        }
        await self.session.ask(order, dict, [archive, *contents])
        self.facts = msgspec.structs.replace(facts, manifest=wanted)

    async def enter(self, module: str) -> Record:
        """Hand the conversation from the installer to a module of the board's program."""
        if not (self.facts and self.facts.manifest):
            raise InputError("It has not been set up. Run `swarmtag flash`.")
        arguments = [module, *["claimed"] * self.facts.claimed]
        self.record = await self.session.ask({"do": "enter", "arguments": arguments}, Record)
        return self.record

    async def ask(self, request: Request) -> Record:
        self.record = await self.session.ask(request, Record)
        return self.record

    async def change(self, request: Switch | Undo) -> Record:
        self.record, self.in_doubt = None, True
        record = await self.ask(request)
        self.in_doubt = False
        return record

    async def leave(self) -> None:
        if self._session:
            await self._session.end()


def load_boards(
    path: Path, team: TeamName | None, patience: float, with_wheels: bool = True
) -> list[Board]:
    if not patience > 0:
        raise InputError(f"--timeout is {patience}, but must be a number of seconds.")
    vehicles = [vehicle for vehicle in load_fleet(path).boards if team in (None, vehicle.team)]
    if not vehicles:
        raise InputError(f"{path}: no {team + ' ' if team else ''}vehicle has a `host`. Add one.")
    folder = path.parent if with_wheels else None
    return [Board(_spell_provider(vehicle, path), folder, patience) for vehicle in vehicles]


def _spell_provider(vehicle: Vehicle, path: Path) -> Vehicle:
    """As ONNX Runtime does. A full name that is unknown here is left for the board to judge."""
    if vehicle.provider == CPU_PROVIDER:
        return vehicle
    import onnxruntime  # slow, and most fleets never get here

    suffix = "executionprovider"
    known = {name.lower().removesuffix(suffix): name for name in onnxruntime.get_all_providers()}
    name = vehicle.provider.strip().lower().removesuffix(suffix)
    if name not in known and not vehicle.provider.endswith("ExecutionProvider"):
        raise InputError(f"{path}: provider cannot be '{vehicle.provider}'. {suggest(name, known)}")
    return msgspec.structs.replace(vehicle, provider=known.get(name, vehicle.provider))
