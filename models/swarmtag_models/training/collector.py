"""Plays one worker's arenas, and records what the learners need."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.plugins import load_plugin
from swarmtag_core.policy.model import Policy
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.learning.checks import check_array, check_decision
from swarmtag_models.learning.learner import Decision, Experience, Learner, Rollout, TeamObservation
from swarmtag_models.training.matchmaker import Matchmaker
from swarmtag_sim.arenas import Arenas

Turn = tuple[Observation, np.ndarray, Decision]  # with the memory from before the decision


class Collector:
    """Matches carry on from one rollout to the next."""

    def __init__(
        self,
        arenas: Arenas,
        learners: Mapping[TeamName, Learner],
        pools: Mapping[TeamName, Sequence[Policy]],
        lineups: Sequence[Scenario],
        first_episode: int,
    ) -> None:
        self.arenas, self._learners = arenas, learners
        # At most one team is frozen. Each of its models runs once a step, however often named.
        self._frozen_teams: dict[TeamName, TeamPolicy] = {}
        mentions = [1]
        for team, pool in pools.items():
            distinct = {policy.sha256: policy for policy in pool}
            self._frozen_teams[team] = TeamPolicy(list(distinct.values()), arenas, team)
            mentions = list(Counter(policy.sha256 for policy in pool).values())
        self._memories = {
            team: np.zeros((*arenas.playing(team).shape, learner.memory_size), np.float32)
            for team, learner in learners.items()
        }
        plain = (t for t, learner in learners.items() if type(learner).follow is Learner.follow)
        self._commanded = (*pools, *plain)
        self._messages: dict[TeamName, np.ndarray] = {}  # [arenas, team size, size], as last said
        self._lineups = lineups
        self._episodes = itertools.count(first_episode)
        rng, referee = np.random.default_rng([arenas.seed, first_episode, 2]), arenas.referee
        recipe = next(iter(learners.values())).setup.recipe
        self._frozen_repeat = recipe.frozen_repeat or 1
        self._matchmaker = Matchmaker(len(lineups), mentions, recipe.priority, rng)
        self._lineup, self._opponent = np.zeros((2, len(referee.over)), int)  # in each arena
        self._start(np.flatnonzero(referee.over))
        # Matches in step with each other would fill each batch with one phase of the game, and the
        # learners would forget the rest. So the first ones start with part of the clock run down.
        self._shortened = np.ones_like(referee.over)
        referee.steps[:] = rng.integers(arenas.scenario.clock.steps, size=len(referee.steps))

    def collect(
        self, steps: int, repeat: int, progress: float
    ) -> tuple[Rollout, dict[TeamName, Experience], list[Score]]:
        """Also returns the scores of the whole matches that ended."""
        arenas, referee = self.arenas, self.arenas.referee
        shape = referee.play_status.shape
        rollout = Rollout(
            states=np.empty((steps + 1, *shape, col.OWN_SIZE), np.float32),
            in_play=np.empty((steps + 1, *shape), bool),
            actions=np.zeros((steps + 1, *shape, col.COMMAND_SIZE), np.float32),
            terms=np.empty((steps, *shape, len(referee.terms)), np.float32),
            ended=np.empty((steps, shape[0]), bool),
            repeat=repeat,
            present=np.empty((steps + 1, *shape), bool),
            commanded=self._commanded,
            markers=np.empty((steps + 1, *referee.markers.shape), np.float32),
        )
        turns: dict[TeamName, list[Turn]] = {team: [] for team in self._learners}
        scores = []
        for step in range(steps):
            rollout.terms[step] = arenas.step(self._decide(rollout, step, turns, flown=True))
            for age in range(1, repeat):
                rollout.terms[step] += arenas.step(self._follow(rollout.actions[step], age))
            rollout.ended[step] = referee.over
            ended = np.flatnonzero(referee.over)
            for arena in ended[~self._shortened[ended]].tolist():
                scores.append(score := referee.score(arena))
                won = [score.winner == team for team in self._learners]
                self._matchmaker.record(self._lineup[arena], self._opponent[arena], won)
            self._shortened[ended] = False
            self._start(ended)
        self._decide(rollout, steps, turns, flown=False)
        return rollout, {t: self._experience(rollout, t, turns[t], progress) for t in turns}, scores

    def _decide(
        self, rollout: Rollout, frame: int, turns: Mapping[TeamName, list[Turn]], flown: bool
    ) -> dict[TeamName, np.ndarray]:
        arenas = self.arenas
        rollout.states[frame] = arenas.global_state()
        rollout.markers[frame] = arenas.referee.markers
        rollout.in_play[frame] = arenas.referee.in_play
        rollout.present[frame] = arenas.referee.play_status != col.ABSENT
        commands = {
            team: frozen.commands(remember=flown) for team, frozen in self._frozen_teams.items()
        }
        actions = dict(commands)
        for team, learner in self._learners.items():
            observation, playing = self._observe(team), arenas.playing(team)
            memory = self._memories[team][playing]
            decision = learner.act(observation, memory)
            check_decision(decision, learner, len(memory))
            turns[team].append((observation, memory, decision))
            commands[team], actions[team] = decision.commands, decision.actions
            if decision.messages is not None:
                self._messages[team] = np.zeros((*playing.shape, decision.messages.shape[1]))
                self._messages[team][playing] = decision.messages
                arenas.send(team, decision.messages)
            if flown:
                self._memories[team][playing] = decision.memory
        for team, action in actions.items():
            rollout.actions[frame, :, arenas.scenario.members(team)][arenas.playing(team)] = action
        return commands

    def _follow(self, actions: np.ndarray, age: int) -> dict[TeamName, np.ndarray]:
        arenas = self.arenas
        commands = {
            team: frozen.kept_commands() if age % self._frozen_repeat else frozen.commands()
            for team, frozen in self._frozen_teams.items()
        }
        for team, learner in self._learners.items():
            kept = actions[:, arenas.scenario.members(team)][arenas.playing(team)]
            commands[team] = learner.follow(kept, self._observe(team))
            what = f"The commands of {type(learner).__name__}.follow"
            check_array(commands[team], kept.shape, what)
            if team in self._messages:
                arenas.send(team, self._messages[team][arenas.playing(team)])
        return commands

    def _observe(self, team: TeamName) -> TeamObservation:
        return TeamObservation.of(self.arenas.observe(team), self.arenas.playing(team))

    def _start(self, places: np.ndarray) -> None:
        self._lineup[places], self._opponent[places] = self._matchmaker.draw(len(places))
        for place, lineup in zip(places.tolist(), self._lineup[places].tolist(), strict=True):
            self.arenas.reset([place], self._episodes, self._lineups[lineup])
        for memory in self._memories.values():
            memory[places] = 0
        for frozen in self._frozen_teams.values():
            frozen.choice[places] = self._opponent[places]

    def _experience(
        self, rollout: Rollout, team: TeamName, turns: list[Turn], progress: float
    ) -> Experience:
        setup = self._learners[team].setup
        playing = rollout.in_play[..., setup.scenario.members(team)]
        function = setup.recipe.reward.function
        rewards = np.asarray(load_plugin(function)(rollout, setup, progress), np.float32)
        what = f"The rewards of {function}, [steps, arenas, team size],"
        check_array(rewards, playing[1:].shape, what, "Vehicles that are out need a number too.")
        observations, memories, decisions = zip(*turns, strict=True)
        notes = [decision.notes for decision in decisions]
        return Experience(
            playing,
            rewards,
            TeamObservation.of(Observation.join(observations), playing),
            np.concatenate(memories),
            {name: np.concatenate([note[name] for note in notes]) for name in notes[0]},
        )
