"""The result of a live run, as `match` prints it."""

from collections import Counter
from typing import Any

from swarmtag_core.errors import RunError
from swarmtag_core.game.results import summarise, versions
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.control.match import Match

LIBRARIES = ("jsbsim", "onnxruntime", "pymavlink")


def summarise_match(match: Match) -> dict[str, Any]:
    plan, snapshot, results = match.plan, match.snapshot, dict(sorted(match.results.items()))
    if snapshot is None or not results:
        raise RunError("No episode was played to its end, so there is no result.")
    summary = summarise(list(results.values()), plan.task)
    rows = [{"episode": episode, **score.row()} for episode, score in results.items()]
    for team in TEAMS:
        flown = [match.progress.entries_of(episode)[team] for episode in results]
        for row, entry in zip(rows, flown, strict=True):
            row |= {f"{team}_policy": entry.name, f"{team}_policy_sha256": entry.sha256}
        distinct = dict.fromkeys(flown)
        summary[team] |= {
            "policy": ", ".join(entry.name for entry in distinct),
            "policy_sha256": (flown[0].sha256 or None) if len(distinct) == 1 else None,
        }
    # An agent that has lost the simulator can tell only this station.
    failsafes = Counter(dict(zip(match.monitor.instances, snapshot.failsafes, strict=False)))
    failsafes |= Counter({v: report.failsafes for v, report in match.monitor.reports.items()})
    return summary | {
        "wall_seconds": round(snapshot.play_wall_seconds / len(results), 3),
        "finished": match.progress.phase == "done",
        "seed": plan.seed,
        "autopilots": sorted({instance.autopilot for instance in plan.instances}),
        "failsafes": failsafes.total(),
        "dropped_agents": len(snapshot.dropped),
        "missed_decisions": sum(snapshot.missed),
        "rows": rows,
        "scenario_sha256": plan.scenario.digest(),
        "versions": versions(*LIBRARIES),
    }
