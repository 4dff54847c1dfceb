"""Finds the entries, and plays every ordered pair of them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import permutations
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

from swarmtag_core.errors import InputError, printable
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.policies import policy_path
from swarmtag_models.tournament.pairing import Forfeit, Pairing, Rules

MAX_ENTRIES = 200

Pair = tuple[str, str]  # red, blue


class Played(NamedTuple):
    """An entry that forfeits is out of the whole tournament, so the order of play is no matter."""

    names: list[str]  # of those that did not forfeit
    scores: dict[Pair, list[Score]]
    forfeits: dict[str, str]  # name: reason
    warnings: list[str]


def find_entries(folder: Path, others: Iterable[str] = ()) -> dict[str, Path]:
    """The .onnx files in `folder`, and `others`, each named for its file."""
    try:
        files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".onnx")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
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
    entries: Mapping[str, Path],
    rules: Rules,
    workers: int,
    progress: Callable[[int], None] = lambda pairings_left: None,
) -> Played:
    waiting: list[Pair] = list(permutations(entries, 2))
    running: dict[Pair, Pairing] = {}
    scores: dict[Pair, list[Score]] = {}
    forfeits: dict[str, str] = {}
    warnings: set[str] = set()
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
                    scores[pair] = result.scores
                    warnings.update(map(printable, result.warnings))
            progress(len(waiting) + len(running))
    finally:
        for pairing in running.values():
            pairing.stop()
    names = [name for name in entries if name not in forfeits]
    kept = {pair: scores[pair] for pair in permutations(names, 2)}
    return Played(names, kept, forfeits, sorted(warnings))
