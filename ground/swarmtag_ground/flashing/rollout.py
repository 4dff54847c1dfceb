"""Moves each team to a model as one: all its boards get ready, and only then does any switch."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from swarmtag_core.boards.messages import Identity, Record, Restage, Slot, Stage, Switch, Undo
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.live.keys import keys_folder, make_fleet_key
from swarmtag_ground.flashing.board import UPDATER, Board
from swarmtag_ground.flashing.signing import find_signature, read_signers
from swarmtag_ground.flashing.wheels import WheelCache

# Readies a team's boards, and gives the hash of the model that they are to switch to.
Staging = Callable[[Sequence[Board]], Awaitable[str]]


def flashing(model: bytes, name: str, path: Path, reset: bool = False) -> Staging:
    """Refuses a model with no good signature before any board is reached."""
    folder, cache = keys_folder(), WheelCache()
    fleet_key = make_fleet_key(folder)
    signature, signers = find_signature(model, path, folder), read_signers(folder)
    sha256, now = hashlib.sha256(model).hexdigest(), time.time()

    async def stage(board: Board) -> None:
        vehicle, key = board.vehicle, fleet_key.peer(board.vehicle.id)
        await board.install(await board.claim(), cache, reset)
        board.step = "checking"
        await board.enter(UPDATER)
        slot = Slot(sha256, name, now)
        identity = Identity(vehicle.id, vehicle.team, signers, key.hub_public)
        await board.ask(Stage(slot, model, signature, identity, key, reset))
        board.step = "ready"

    async def staging(team: Sequence[Board]) -> str:
        await each(team, stage)
        return sha256

    return staging


async def rolling_back(team: Sequence[Board]) -> str:
    """To the model before the team's last switch, also where only some boards made that switch."""

    async def open_board(board: Board) -> None:
        await board.claim()
        await board.enter(UPDATER)

    await each(team, open_board)
    target, now = _model_before([board.record for board in team if board.record]), time.time()

    async def stage(board: Board) -> None:
        if not target:
            raise InputError("The team has no earlier model to go back to. Flash one.")
        await board.ask(Restage(target, now))
        board.step = "ready"

    await each([board for board in team if not board.error], stage)
    return target


def _model_before(records: Sequence[Record]) -> str:
    """The hash of what most boards that made the last switch had before it, or nothing."""
    switches = [(record.current.since, record.previous) for record in records if record.current]
    last = max((since for since, _ in switches), default=0)
    votes = Counter(old.sha256 for since, old in switches if old and since == last)
    return max(votes, key=votes.__getitem__, default="")


async def roll_out(boards: Sequence[Board], staging: Staging, partial: bool = False) -> None:
    """The outcome is left in each board. With `partial`, none waits for its team."""
    teams = [[board for board in boards if board.vehicle.team == team] for team in TEAMS]
    await asyncio.gather(*(_move_team(team, staging, partial) for team in teams if team))


async def each(boards: Sequence[Board], work: Callable[[Board], Awaitable[object]]) -> None:
    await asyncio.gather(*(board.attempt(work) for board in boards))


async def _move_team(team: Sequence[Board], staging: Staging, partial: bool) -> None:
    async def switch(board: Board) -> None:
        board.step = "switching"
        try:
            record = await board.change(Switch(board.vehicle.link))
            if not record.current or record.current.sha256 != sha256:
                raise InputError(record.fell_back)
        except InputError as error:
            board.error = error
            await undo(board)
            raise
        board.step = "switched"

    async def undo(board: Board) -> None:
        await board.change(Undo())
        board.step = "ready"

    def stopped() -> bool:
        return not partial and any(board.error for board in team)

    try:
        sha256 = await staging(team)
        if not stopped():
            await each([board for board in team if not board.error], switch)
            if stopped():
                await each([board for board in team if board.step == "switched"], undo)
        for board in team:
            board.step = "unchanged" if board.step == "ready" else board.step
    finally:
        await each(team, Board.leave)
