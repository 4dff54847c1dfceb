"""Starts the agents on a fleet's boards. Each stands in the supervisor as a local agent would."""

from collections.abc import Iterable

from swarmtag.live.supervisor import Supervisor
from swarmtag_core.boards.messages import Assignment
from swarmtag_core.live.fleet import Vehicle
from swarmtag_core.live.plan import Plan


def start_board_agents(plan: Plan, boards: Iterable[Vehicle], supervisor: Supervisor) -> None:
    links = {instance.vehicle: instance.link for instance in plan.instances}
    hubs = (plan.simulator_address, plan.ground_address)
    for vehicle in boards:
        assignment = Assignment(vehicle.id, links[vehicle.id], *hubs)
        supervisor.start(f"agent {vehicle.id}", _run_remote_agent, vehicle, assignment)


def _run_remote_agent(vehicle: Vehicle, assignment: Assignment) -> None:
    from swarmtag_ground.flashing.remote_agent import run_remote_agent

    run_remote_agent(vehicle, assignment)
