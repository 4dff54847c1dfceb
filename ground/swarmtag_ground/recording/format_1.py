"""Reads the messages of the first release's recordings: MessagePack, and always of tag."""

from typing import Any

import msgspec

from swarmtag_core.game.results import Score, TeamScore
from swarmtag_core.live.messages import Snapshot
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording import layout


class _TeamScore(msgspec.Struct):
    size: int
    tags: int
    survivors: int
    left_arena: int
    close_passes: int

    def upgraded(self) -> TeamScore:
        common = (self.size, self.survivors, self.left_arena, self.close_passes)
        return TeamScore(*common, {"tags": self.tags}, self.survivors / max(self.size, 1))


class _Score(msgspec.Struct):
    seconds: float
    red: _TeamScore
    blue: _TeamScore


def decode_format_1(channel: int, data: bytes) -> Any:
    if (kind := layout.TYPES[channel]) not in (Snapshot, Status):
        return msgspec.msgpack.decode(data, type=kind)
    message = msgspec.msgpack.decode(data, type=dict)
    if message.get("score") is not None:
        message["score"] = _upgraded(message["score"])
    if isinstance(results := message.get("results"), dict):
        message["results"] = {episode: _upgraded(score) for episode, score in results.items()}
    return msgspec.convert(message, kind, builtin_types=(bytes,))


def _upgraded(stored: Any) -> Score:
    score = msgspec.convert(stored, _Score)
    return Score(score.seconds, score.red.upgraded(), score.blue.upgraded())
