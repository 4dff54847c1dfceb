"""A board's current and previous model. It may be cut off at any point and still starts one."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from swarmtag_core.boards.messages import Identity, Record, Slot
from swarmtag_core.errors import InputError
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import sync_folder, write_whole
from swarmtag_onboard.board.record import FILE_NAME, read_record, write_record

TRIES = 2  # starts that may crash or hang before a model is given up
# `RUN` sets it, so that it changes together with the libraries that it needs.
PROVIDER = os.environ.get("SWARMTAG_PROVIDER", CPU_PROVIDER)


class Store:
    """Models and keys are named for what they hold, and written before the record names them."""

    def __init__(self, root: Path) -> None:
        self._root, self._models = root, root / "models"
        self._record, self._next = root / FILE_NAME, root / f"next-{FILE_NAME}"

    def read(self) -> Record:
        return read_record(self._root)

    def holds(self, slot: Slot | None) -> bool:
        """Whether the model's file is whole."""
        try:
            return slot is not None and bool(self._content(slot))
        except InputError:
            return False

    def load(self, slot: Slot) -> Policy:
        return Policy(self._content(slot), slot.name, PROVIDER)

    def keys(self, identity: Identity) -> Path:
        """The folder of that vehicle's link key."""
        return self._root / "keys" / f"{identity.vehicle}-{identity.hub_public.hex()[:16]}"

    def keep(self, slot: Slot, model: bytes) -> None:
        if not self.holds(slot):
            self._models.mkdir(exist_ok=True)
            write_whole(self._path(slot), model)

    def prepare(self, record: Record) -> None:
        """A full disk shows here, as `switch` needs no more room."""
        write_record(record, self._next)

    def switch(self) -> None:
        self._next.replace(self._record)
        sync_folder(self._root)

    def promote(self, slot: Slot) -> Record:
        """The record with `slot` as its current model, and the best other one to fall back on."""
        record = self.read()
        others = (old for old in (record.current, record.previous) if old)
        spare = next((old for old in others if old.sha256 != slot.sha256 and self.holds(old)), None)
        return Record(identity=record.identity, current=slot, previous=spare)

    def start(self) -> Policy:
        """The current model, or else the previous one, which then becomes current."""
        record = self.read()
        if not record.current:
            raise InputError("The board has no model. Give it one with `swarmtag flash`.")
        try:
            if record.tries >= TRIES and self.holds(record.previous):
                raise InputError(f"It crashed or hung {record.tries} times.")
            self._note(replace(record, tries=record.tries + 1))
            policy = self.load(record.current)
        except InputError as error:
            if not record.previous:
                raise
            policy = self.load(record.previous)
            why = f"{record.current} did not start. {error}"
            record = Record(identity=record.identity, current=record.previous, fell_back=why)
        self._note(replace(record, tries=0))
        return policy

    def tidy(self) -> None:
        """Remove all that the record does not name."""
        record = self.read()
        wanted = {self._path(slot) for slot in (record.current, record.previous) if slot}
        for path in {self._next, *self._models.glob("*")} - wanted:
            path.unlink(missing_ok=True)
        for folder in self._root.glob("keys/*-*"):
            if not record.identity or folder != self.keys(record.identity):
                shutil.rmtree(folder)

    def _note(self, record: Record) -> None:
        with contextlib.suppress(InputError):  # a full disk must not keep a model from starting
            write_record(record, self._record)

    def _path(self, slot: Slot) -> Path:
        return self._models / f"{slot.sha256}.onnx"

    def _content(self, slot: Slot) -> bytes:
        try:
            model = self._path(slot).read_bytes()
        except OSError as error:
            raise InputError(f"{slot}: {error.strerror}. Flash it again.") from None
        check_hash(model, slot)
        return model


def check_hash(model: bytes, slot: Slot) -> None:
    if hashlib.sha256(model).hexdigest() != slot.sha256:
        raise InputError(f"{slot} is damaged: its hash is not what it was. Flash it again.")
