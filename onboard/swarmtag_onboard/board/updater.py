"""Serves `swarmtag flash`, `rollback` and `boards`. The installer has claimed the board for it."""

import signal
import statistics
import sys
import time
from pathlib import Path

from msgspec.structs import replace

from swarmtag_core.boards.messages import (
    Examine,
    Record,
    Refusal,
    Request,
    Restage,
    Slot,
    Stage,
    Switch,
    Undo,
)
from swarmtag_core.boards.signatures import check_signature
from swarmtag_core.errors import InputError
from swarmtag_core.live.keys import load_peer_key, save_key
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import sync_folder
from swarmtag_onboard.board import PROGRAM, ROOT, unit
from swarmtag_onboard.board.ssh_channel import SshChannel
from swarmtag_onboard.board.store import PROVIDER, Store, check_hash

WORK_LIMIT = 120  # s for one request, so that a stuck runtime cannot keep the board claimed
TIMED_RUNS, TIMED_SECONDS = 100, 0.5  # whichever comes first
USUAL_RATE = 5.0  # Hz, for a model that suits any


class Updater:
    def __init__(self, store: Store, candidate: Path | None) -> None:
        """`candidate` is this program's folder, if it is to go live together with the model."""
        self._store, self._candidate = store, candidate
        self._before = store.read()

    def answer(self, request: Request) -> Record:
        store = self._store
        match request:
            case Stage():
                self._stage(request)
            case Restage():
                self._restage(request)
            case Switch():
                self._switch(request)
            case Undo():
                if store.read() != self._before:
                    store.prepare(self._before)
                    store.switch()
                self._move_program("back")
            case Examine() if slot := self._before.current:
                self._check_key()
                return replace(self._before, current=_timed(slot, store.load(slot)))
        return store.read()

    def _stage(self, request: Stage) -> None:
        slot, model, identity = request.slot, request.model, request.identity
        if self._before.identity and not request.reset:
            identity = replace(identity, signers=self._before.identity.signers)
        check_hash(model, slot)
        mend = "To make the board trust this machine's signers, flash with --reset."
        check_signature(model, slot.name, request.signature, identity.signers, mend)
        slot = _timed(slot, Policy(model, slot.name, PROVIDER))
        unit.install()
        self._store.tidy()
        self._store.keep(slot, model)
        save_key(request.key, self._store.keys(identity))
        self._store.prepare(replace(self._store.promote(slot), identity=identity))

    def _check_key(self) -> None:
        if identity := self._before.identity:
            try:
                load_peer_key(self._store.keys(identity), identity.vehicle)
            except InputError:
                raise InputError("Its link key is missing or damaged. Flash it again.") from None

    def _restage(self, request: Restage) -> None:
        held = (self._before.current, self._before.previous)
        slot = next((slot for slot in held if slot and slot.sha256 == request.sha256), None)
        if not slot:
            raise InputError(f"It does not hold the model {request.sha256[:12]}. Flash that.")
        slot = _timed(replace(slot, since=request.since), self._store.load(slot))
        self._store.prepare(self._store.promote(slot))

    def _switch(self, request: Switch) -> None:
        if request.link:
            from swarmtag_onboard.board.arming import is_armed  # MAVLink is slow to import

            if is_armed(request.link):
                raise InputError("Its autopilot is armed. Land and disarm it first.")
        # In this order a cut leaves the new program with the old model, which it was tried on.
        self._move_program("forward")
        self._store.switch()
        self._store.start()

    def _move_program(self, link: str) -> None:
        """The installer made both links, so that a move needs no room on the disk."""
        if self._candidate:
            (self._candidate / link).replace(PROGRAM)
            sync_folder(ROOT)


def _timed(slot: Slot, policy: Policy) -> Slot:
    observation = max(policy.card.examples, key=lambda case: len(case.contacts)).observation()
    memory, times = policy.blank_memory(1), []
    deadline = time.monotonic() + TIMED_SECONDS
    for _ in range(TIMED_RUNS):
        began = time.perf_counter()
        policy.act(observation, memory)
        times.append(time.perf_counter() - began)
        if time.monotonic() > deadline:
            break
    latency, period = statistics.median(times), 1 / (policy.card.decision_rate or USUAL_RATE)
    if latency > period / 2:
        raise InputError(
            f"{slot.name} takes {latency * 1000:.1f} ms a decision on this board, over half of a "
            f"{period * 1000:g} ms step. Use a smaller model, or another provider."
        )
    return replace(slot, latency=latency)


def main(claimed: bool, candidate: Path | None) -> None:
    store, line = Store(ROOT), SshChannel()
    updater = Updater(store, candidate)
    line.say(store.read())
    while line.open:
        signal.alarm(WORK_LIMIT)
        if request := line.listen(1.0):
            try:
                line.say(updater.answer(request))
            except InputError as error:
                line.say(Refusal(str(error)))
            except OSError as error:
                line.say(Refusal(f"{error.filename}: {error.strerror}."))
    if claimed:
        store.tidy()


if __name__ == "__main__":
    main("claimed" in sys.argv, Path.cwd() if "candidate" in sys.argv else None)
