"""What the launcher does for teams that are left to users' own programs."""

from swarmtag.api.results import Result
from swarmtag.live.run_folder import RunFolder
from swarmtag.terminal.console import say
from swarmtag_core.errors import RunError
from swarmtag_core.live.client import FILE, ExternalFile, describe_external
from swarmtag_core.live.plan import Plan


def announce(plan: Plan, folder: RunFolder) -> None:
    if vehicles := [describe_external(each) for each in plan.instances if each.external]:
        folder.write(FILE, ExternalFile(vehicles))
        say(f"These vehicles wait for your programs, as {folder.path / FILE} also says:")
        for each in vehicles:
            say(f"  {each.team} {each.system}: autopilot {each.pymavlink}, client {each.client}")


def check_programs(plan: Plan, result: Result) -> None:
    """A program that failed must not pass for one that lost."""
    dropped = result.as_dict()["dropped_agents"]
    if dropped and any(instance.external for instance in plan.instances):
        raise RunError(
            f"The program of {dropped} vehicle{'s' * (dropped > 1)} ended or stopped answering in "
            "play, so the result is no measure of it. The recording's alerts say which and when."
        ).after(result)
