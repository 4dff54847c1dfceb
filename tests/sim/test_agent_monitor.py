from contextlib import closing

from swarmtag.live.planning import make_plan
from swarmtag.live.ports import claim_block
from swarmtag_core.frames import SITE
from swarmtag_core.live.fleet import Fleet
from swarmtag_core.live.messages import Answer, Tick
from swarmtag_core.live.sockets import Spoke
from swarmtag_sim.live.agent_monitor import AgentMonitor


def test_a_tick_says_how_far_answers_trail_unless_only_one_did(paper, wait_for):
    with claim_block(2) as port:
        plan = make_plan(paper.changed(red={"size": 1}, blue={"size": 1}), {}, Fleet(), port)
        with (
            closing(AgentMonitor(plan)) as monitor,
            closing(Spoke(plan.simulator_address, 1, Tick)) as agent,
        ):

            def tick(now):
                monitor.call([Tick(now, False, 0, "in play", SITE, SITE)] * 2)
                return agent.wait(0.1) and (got := agent.newest()).time == now and got

            told = []
            for now, trail in enumerate([0, 3, 0, 2, 2, 2, 0, 0], 1):
                told.append(wait_for(lambda now=now: tick(now)).round_trip)
                agent.send(Answer(now - trail, True, None, failsafes=now))
                wait_for(lambda now=now: (monitor.gather(0), monitor.failsafes[1])[1] == now)
    assert told == [0, 0, 0, 0, 0, 2, 2, 0]
