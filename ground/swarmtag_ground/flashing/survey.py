"""Finds how each board is, and where it differs from the fleet file and from this machine."""

from collections.abc import Sequence

from swarmtag_core.boards.messages import Examine, Record
from swarmtag_core.live.keys import FILE_NAME, keys_folder, load_fleet_key, public_key
from swarmtag_ground.flashing.board import UPDATER, Board
from swarmtag_ground.flashing.program import pack_program
from swarmtag_ground.flashing.rollout import each
from swarmtag_ground.flashing.signing import read_signers


async def survey(boards: Sequence[Board]) -> None:
    async def examine(board: Board) -> None:
        try:
            facts = await board.look()
            board.step = "checking"
            await board.enter(UPDATER)
            if not facts.running:  # a flight is not disturbed
                await board.ask(Examine())
            board.step = "checked"
        finally:
            await board.leave()

    await each(boards, examine)


def program_drift(board: Board) -> list[str]:
    manifest = board.facts and board.facts.manifest
    if manifest and manifest.program != pack_program().digest:
        return [f"its program (swarmtag {manifest.version}) is not this machine's"]
    return []


def unfit_to_fly(board: Board, record: Record) -> list[str]:
    """The differences in its record that would keep its agent out of a match."""
    vehicle, identity, folder = board.vehicle, record.identity, keys_folder()
    if not identity or not record.current:
        return ["it has no model"]
    has_key = (folder / FILE_NAME).exists()
    hub_public = public_key(load_fleet_key(folder).hub_secret) if has_key else None
    checks = {
        f"it was flashed as vehicle {identity.vehicle}": identity.vehicle == vehicle.id,
        "its link key is not this machine's": identity.hub_public == hub_public,
    }
    return [difference for difference, alike in checks.items() if not alike]


def drift(board: Board, boards: Sequence[Board]) -> list[str]:
    facts, record, vehicle = board.facts, board.record, board.vehicle
    if not (facts and facts.manifest and record):
        return []
    differences = program_drift(board) + unfit_to_fly(board, record)
    if identity := record.identity:
        if identity.team != vehicle.team:
            differences.append(f"it was flashed for {identity.team}")
        if identity.signers != read_signers(keys_folder()):
            differences.append("it trusts other signers")
    wanted = board.wanted_manifest(facts)
    if (facts.manifest.libraries, facts.manifest.python) != (wanted.libraries, wanted.python):
        differences.append("its Python or its libraries are not those wanted")
    if facts.manifest.provider != wanted.provider:
        differences.append(f"it uses {facts.manifest.provider}")
    if slot := record.current:
        team = (b.record.current for b in boards if b.vehicle.team == vehicle.team and b.record)
        newest = max(filter(None, team), key=lambda other: other.since)
        if newest.sha256 != slot.sha256:
            differences.append(f"its team's newest model is {newest}")
    return differences
