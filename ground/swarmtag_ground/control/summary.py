"""The result of a live run, as `match` prints it."""

from collections import Counter
from typing import Any

import msgspec

from swarmtag_core.game.results import summarise, versions
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.control.episodes import EpisodeSummary
from swarmtag_ground.control.match import Match

LIBRARIES = ("jsbsim", "onnxruntime", "pymavlink")


def summarise_match(match: Match) -> dict[str, Any]:
    """With no finished episode, every mean is None."""
    plan, snapshot, finished = match.plan, match.snapshot, match.log.having("finished")
    scores = [episode.score for episode in finished if episode.score]
    nothing = {"task": msgspec.to_builtins(plan.task), "episodes": 0, "sim_seconds": None}
    summary: dict[str, Any] = summarise(scores, plan.task) if scores else nothing
    for team in TEAMS:
        flown = [episode.entries[team] for episode in finished]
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
        "rows": list(map(_row, finished)),
        "called_off": list(map(_row, match.log.having("called off"))),
        "scenario_sha256": plan.scenario.digest(),
        "versions": versions(*LIBRARIES),
    }


def _row(episode: EpisodeSummary) -> dict[str, Any]:
    figures = episode.score.row() if episode.score else {}
    row = {"episode": episode.number, **figures, "winner": episode.winner}
    for team, entry in episode.entries.items():
        row |= {f"{team}_policy": entry.name, f"{team}_policy_sha256": entry.sha256}
    return row
