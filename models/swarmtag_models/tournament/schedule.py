"""Finds the entries, and plays every ordered pair of them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import permutations
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

import msgspec

from swarmtag_core import __version__
from swarmtag_core.code_digests import digest_modules, plugin_modules
from swarmtag_core.errors import InputError, printable
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import explained, read_bytes, write_whole
from swarmtag_models.evaluation.episodes import Episode
from swarmtag_models.policies import policy_path
from swarmtag_models.tournament.pairing import Entrant, Finished, Forfeit, Pairing, Rules

MAX_ENTRIES = 200

Pair = tuple[str, str]  # red, blue; where the task has one team, an entry is paired with itself


class Played(NamedTuple):
    """An entry that forfeits is out of the whole tournament, so the order of play is no matter."""

    digests: dict[str, str]  # by name, of those that did not forfeit
    episodes: dict[Pair, list[Episode]]
    forfeits: dict[str, str]  # name: reason
    warnings: list[str]


def find_entries(folder: Path, others: Iterable[str] = ()) -> dict[str, Path]:
    """The .onnx files in `folder`, and `others`, each named for its file."""
    with explained(folder):
        files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".onnx")
    entries: dict[str, Path] = {}
    for path in [*(path for path in files if path.name[0] != "."), *map(policy_path, others)]:
        name = printable(path.stem)
        if entries.setdefault(name, path.resolve()) != path.resolve():
            raise InputError(f"Two entries are called '{name}'. Rename {entries[name]}.")
    if not 2 <= len(entries) <= MAX_ENTRIES:
        raise InputError(
            f"A tournament takes 2 to {MAX_ENTRIES} entries, and this has {len(entries)}. Put "
            f".onnx files in {folder}, or add a policy with --with."
        )
    return entries


def play_all(
    files: Mapping[str, Path],
    max_bytes: int,
    rules: Rules,
    workers: int,
    store: Path,
    progress: Callable[[int], None] = lambda pairings_left: None,
) -> Played:
    """Keeps each finished pairing in `store`, and plays none that is there already."""
    entries, forfeits = _read_entries(files, max_bytes)
    digests = {name: sha256(entry.model).hexdigest() for name, entry in entries.items()}
    code = digest_modules(plugin_modules([rules.scenario.task]))
    terms = sha256(msgspec.json.encode((__version__, rules, code))).hexdigest()

    def pairs(names: Collection[str]) -> list[Pair]:
        if rules.scenario.blue.size:
            return list(permutations(names, 2))
        return [(name, name) for name in names]

    def place(pair: Pair) -> Path:
        key = msgspec.json.encode((terms, pair, [digests[name] for name in pair]))
        return store / f"{sha256(key).hexdigest()}.json"

    finished: dict[Pair, Finished] = {}
    for pair in pairs(entries):
        with suppress(InputError, msgspec.DecodeError):
            finished[pair] = msgspec.json.decode(read_bytes(place(pair)), type=Finished)
    waiting = [pair for pair in pairs(entries) if pair not in finished]
    running: dict[Pair, Pairing] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                red, blue = waiting.pop()
                running[red, blue] = Pairing(rules, entries[red], entries[blue])
            ready = wait([pairing.pipe for pairing in running.values()])
            for pair in [pair for pair, pairing in running.items() if pairing.pipe in ready]:
                result = running.pop(pair).result()
                if isinstance(result, Forfeit):
                    name = pair[TEAMS.index(result.team)]
                    forfeits.setdefault(name, printable(result.reason))
                    waiting = [other for other in waiting if name not in other]
                else:
                    finished[pair] = result
                    with suppress(InputError):  # a full disk must not cost the standings
                        write_whole(place(pair), msgspec.json.encode(result))
            progress(len(waiting) + len(running))
    finally:
        for pairing in running.values():
            pairing.stop()
    names = [name for name in entries if name not in forfeits]
    kept = {pair: finished[pair].episodes for pair in pairs(names)}
    warnings = {printable(line) for each in finished.values() for line in each.warnings}
    return Played({name: digests[name] for name in names}, kept, forfeits, sorted(warnings))


def _read_entries(
    files: Mapping[str, Path], max_bytes: int
) -> tuple[dict[str, Entrant], dict[str, str]]:
    """Once, so that replacing a file changes nothing. Also gives why the rest forfeit."""
    entries, forfeits = {}, {}
    for name, path in files.items():
        try:
            if not path.is_file():
                raise InputError("it is not a file.")
            entries[name] = Entrant(printable(path.name), read_bytes(path, max_bytes, "an entry"))
        except InputError as error:
            forfeits[name] = printable(str(error).removeprefix(f"{path}: "))
    return entries, forfeits
