"""The result of a live run, as `match` prints it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from swarmtag_core.game.results import summarise, versions
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_ground.control.episodes import EpisodeSummary
from swarmtag_ground.control.match import Match

LIBRARIES = ("jsbsim", "onnxruntime", "pymavlink")


def summarise_match(match: Match) -> dict[str, Any]:
    """With no finished episode, every mean is None."""
    plan, snapshot, finished = match.plan, match.snapshot, match.log.having("finished")
    scores = [episode.score for episode in finished if episode.score]
    nothing = {"task": msgspec.to_builtins(plan.task), "episodes": 0, "sim_seconds": None}
    summary: dict[str, Any] = summarise(scores, plan.task) if scores else nothing
    sides = plan.scenario.sides
    for team in TEAMS:
        flown = [episode.entries[team] for episode in finished if team in sides]
        distinct = dict.fromkeys(flown)
        blank = {"size": plan.scenario.team(team).size, **dict.fromkeys(plan.task.reported)}
        summary.setdefault(team, blank)
        summary[team] |= {
            "policy": ", ".join(entry.name for entry in distinct),
            "policy_sha256": (flown[0].sha256 or None) if len(distinct) == 1 else None,
        }
    # An agent that has lost the simulator can tell only this station.
    told = snapshot.failsafes if snapshot else []
    failsafes = Counter(dict(zip(match.monitor.instances, told, strict=False)))
    failsafes |= Counter({v: report.failsafes for v, report in match.monitor.reports.items()})
    return summary | {
        "wall_seconds": round(snapshot.play_wall_seconds / len(scores), 3)
        if snapshot and scores
        else None,
        "finished": match.progress.phase == "done",
        "seed": plan.seed,
        "autopilots": sorted({instance.autopilot for instance in plan.instances}),
        "failsafes": failsafes.total(),
        "dropped_agents": len(snapshot.dropped) if snapshot else 0,
        "missed_decisions": sum(snapshot.missed) if snapshot else 0,
        "rows": [_row(episode, sides) for episode in finished],
        "called_off": [_row(episode, sides) for episode in match.log.having("called off")],
        "scenario_sha256": plan.scenario.digest(),
        "versions": versions(*LIBRARIES),
    }


def _row(episode: EpisodeSummary, sides: Sequence[TeamName]) -> dict[str, Any]:
    row = {"episode": episode.number, **(episode.score.row() if episode.score else {})}
    if len(sides) > 1:
        row["winner"] = episode.winner
    for team in sides:
        entry = episode.entries[team]
        row |= {f"{team}_policy": entry.name, f"{team}_policy_sha256": entry.sha256}
    return row
