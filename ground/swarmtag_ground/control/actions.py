"""What an operator can ask for, when, and what counts as a vehicle's confirmation."""

from collections.abc import Collection
from typing import Literal

import msgspec

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.messages import Report
from swarmtag_core.live.plan import EXTERNAL, Plan
from swarmtag_ground.control.crashes import process_of
from swarmtag_ground.control.progress import Progress

Action = Literal[
    "check", "policy", "start", "hold", "resume", "land", "withdraw", "restore", "rematch", "end",
    "restart",
]  # fmt: skip


class Control(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    action: Action
    team: TeamName | None = None  # for `policy`
    policy: str | None = None
    vehicle: int | None = None  # for `withdraw` and `restore`, and for `restart` of an agent

    def __str__(self) -> str:
        if self.action == "restart":
            return f"restart {process_of(self.vehicle)}"
        words = (self.action, self.team, self.policy, self.vehicle)
        return " ".join(str(word) for word in words if word is not None)


class Receipt(msgspec.Struct, frozen=True):
    """Which of the vehicles that a control concerns have done as it asks."""

    number: int
    control: Control
    confirmed: list[int]
    waiting: dict[int, str]  # the others, each with the reason


def allowed_actions(progress: Progress, dead: Collection[str]) -> list[Action]:
    """`dead` names the processes that may be restarted."""
    if progress.phase == "done":
        return []
    if progress.ended:
        return ["check", "end"]
    if process_of(None) in dead:
        return ["restart", "end"]
    flying = progress.phase in ("staging", "play")
    allowed: dict[Action, bool] = {
        "check": True,
        "policy": progress.phase != "play",
        "start": progress.phase == "preflight" and not progress.to_play,
        "hold": flying and not progress.paused,
        "resume": progress.paused,
        "land": flying,
        "withdraw": True,
        "restore": bool(progress.withdrawn),
        "rematch": progress.phase in ("play", "landing")
        or (progress.phase == "preflight" and progress.episode > 0 and not progress.to_play),
        "restart": bool(dead),
        "end": True,
    }
    return [action for action, may in allowed.items() if may]


def obey(control: Control, progress: Progress, plan: Plan, dead: Collection[str]) -> Progress:
    """The run as the control leaves it. Raises `InputError` for one that makes no sense now."""
    if control.action not in (allowed := allowed_actions(progress, dead)):
        when = "in a pause" if progress.paused else f"in the {progress.phase} phase"
        when = "once the run has been ended" if progress.ended else when
        others = f" These are: {', '.join(allowed)}." if allowed else ""
        raise InputError(f"'{control.action}' is not possible {when}.{others}")
    changes: dict[str, object] = {}
    match control.action:
        case "policy":
            offered = {entry.name: entry for entry in plan.offered}
            if control.team is None or control.policy is None:
                raise InputError("Name a team and a policy.")
            if plan.entries[control.team] == EXTERNAL:
                raise InputError(f"Your own programs fly {control.team} in this run.")
            if control.policy not in offered:
                hint = suggest(control.policy, offered)
                raise InputError(f"This run has no policy '{control.policy}'. {hint}")
            entries = progress.entries | {control.team: offered[control.policy]}
            first = progress.episode + (progress.phase == "landing")
            changes = {"picks": progress.picks | {first: entries}}
        case "start" | "rematch" if progress.phase == "preflight":
            changes = {"to_play": plan.episodes if control.action == "start" else 1}
            changes["ending"] = plan.start_at_once
        case "rematch":
            changes = {"phase": "staging", "episode": progress.episode + 1, "paused": False}
            changes["to_play"] = max(progress.to_play, 1)
            changes["ending"] = plan.start_at_once
        case "hold" | "resume":
            changes = {"paused": control.action == "hold"}
        case "land" | "end":
            changes = {"phase": "landing", "paused": False, "to_play": 0}
            changes["ending"] = changes["ended"] = control.action == "end"
        case "restart":
            if (process := process_of(control.vehicle)) not in dead:
                raise InputError(
                    f"The process '{process}' has not died. These have: {', '.join(dead)}."
                )
            changes = {"withdrawn": progress.withdrawn - {control.vehicle}}
        case "withdraw" | "restore":
            if control.vehicle not in [instance.vehicle for instance in plan.instances]:
                raise InputError(f"This match has no vehicle {control.vehicle}.")
            named = {control.vehicle}
            out = control.action == "withdraw"
            changes = {
                "withdrawn": progress.withdrawn | named if out else progress.withdrawn - named
            }
    return msgspec.structs.replace(progress, **changes)


def confirms(action: Action, report: Report, episode: int) -> bool:
    """Whether a healthy agent with the right model shows that it has done as asked."""
    match action:
        case "check":
            return not report.problem and (report.armed or report.phase == "ready")
        case "policy":
            return bool(report.policy)
        case "start" | "rematch":
            return report.armed and report.episode == episode and report.mode == "commanded"
        case "resume":
            return report.phase != "holding"
        case "hold":
            return not report.armed or report.mode in ("hold", "land")
        case "land" | "withdraw" | "end":
            return not report.armed or report.mode == "land"
    return True
