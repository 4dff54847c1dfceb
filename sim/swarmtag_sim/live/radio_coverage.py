"""Tells agents whom their radios reach, by the model that the batched environment has."""

from collections.abc import Mapping

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.live.messages import Answer, Listener, RadioLinks
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.radio import link_key
from swarmtag_sim.referee import Referee
from swarmtag_sim.senses import chance
from swarmtag_sim.senses.radio import find_senders, lag


class RadioCoverage:
    def __init__(self, plan: Plan) -> None:
        self._plan, scenario = plan, plan.scenario
        radios = {team: scenario.team(team).senses.radio for team in scenario.sides}
        self._radios = {team: radio for team, radio in radios.items() if radio}
        self._ids = [instance.vehicle for instance in plan.instances]
        self._keys = np.zeros(1, np.uint64)
        self._listeners: dict[int, Listener] = {}  # by vehicle id
        self._due: dict[tuple[int, int], list[int]] = {}  # senders, by receiver and step of sending
        self._step: int | None = None

    def reset(self, episode: int) -> None:
        self._keys[0] = chance.episode_key(self._plan.seed, episode)
        self._due.clear()

    def links(self, states: np.ndarray, referee: Referee) -> dict[int, RadioLinks]:
        """For each vehicle in play that has a radio, by its id."""
        scenario, in_play, links = self._plan.scenario, referee.in_play, {}
        self._step = step = int(referee.steps[0])
        for team, radio in self._radios.items():
            members, sent_in = scenario.members(team), step - lag(radio, scenario.clock)
            ids = self._ids[members]
            table = find_senders(radio, members, states[None], in_play, self._keys, referee.steps)
            playing = np.flatnonzero(in_play[0, members]).tolist()
            for vehicle in (ids[member] for member in playing):
                links[vehicle] = RadioLinks([], self._due.pop((vehicle, sent_in), []), sent_in)
            for member in playing:
                if listener := self._listeners.get(ids[member]):
                    senders = [ids[each] for each in table[0, member] if each != col.NOBODY]
                    self._due[ids[member], step] = senders
                    for sender in senders:
                        key = link_key(listener.key, sender)
                        links[sender].listeners.append(Listener(listener.host, listener.port, key))
        return links

    def note(self, answers: Mapping[int, Answer]) -> None:
        """Those to the last tick. Nobody is to wait for a message that was never sent."""
        self._listeners |= {v: answer.listener for v, answer in answers.items() if answer.listener}
        if self._radios and self._step is not None:
            spoke = {vehicle for vehicle, answer in answers.items() if answer.spoke}
            for vehicle in self._ids:
                senders = self._due.get((vehicle, self._step), [])
                senders[:] = [sender for sender in senders if sender in spoke]
        self._step = None
