"""Runs a board's agent for as long as this process lasts."""

import asyncio
import contextlib
import signal
import sys

from swarmtag_core.boards.messages import Assignment, Record, Stop
from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_core.live.fleet import Vehicle
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_ground.flashing.board import AGENT_SESSION, Board
from swarmtag_ground.flashing.survey import program_drift, unfit_to_fly

STOP_PATIENCE = 3.0  # s


def run_remote_agent(vehicle: Vehicle, assignment: Assignment) -> None:
    """Until SIGTERM, which stops the agent. What the agent printed is then on stderr."""
    board = Board(vehicle)
    try:
        asyncio.run(_keep_running(board, assignment))
    except asyncio.CancelledError:
        sys.exit(128 + signal.SIGTERM)
    except SwarmtagError as error:
        raise type(error)(f"{board.host}: {error}") from None


async def _keep_running(board: Board, assignment: Assignment) -> None:
    task = asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        caller = (await board.claim()).caller
        if caller and f"//{LOOPBACK}:" in assignment.ground + assignment.simulator:
            raise InputError(
                f"It cannot reach {LOOPBACK} of this machine. Begin the fleet file with this "
                f'machine\'s address on its network, such as: ground = "{caller}"'
            )
        # Another release's program may have no such module.
        differences = program_drift(board) or unfit_to_fly(board, await board.enter(AGENT_SESSION))
        if differences:
            raise InputError(f"{'; '.join(differences)}. Run `swarmtag flash`.")
        try:
            await board.ask(assignment)
            try:
                await board.session.hear(Record)
            except InputError as error:  # the agent has started, so its end is no user's mistake
                raise RunError(str(error)) from None
        except asyncio.CancelledError:
            with contextlib.suppress(SwarmtagError, TimeoutError):
                await asyncio.wait_for(board.ask(Stop()), STOP_PATIENCE)
            raise
    finally:
        await board.leave()
        for line in board.session.output if board.facts else ():
            print(line, file=sys.stderr)
