"""Everything that decides what a training run does."""

import inspect
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import torch

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.faults import Faults
from swarmtag_core.game.scenario import SHIPPED as SCENARIOS
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.plugins import is_bare_name, is_plugin, load_plugin
from swarmtag_core.storage.settings import Settings
from swarmtag_models.actor import Actor
from swarmtag_models.compute.torch_state import mixed_seed, seeded
from swarmtag_models.learning.learner import Learner, Setup
from swarmtag_models.learning.peers import Peers
from swarmtag_models.learning.ppo import CbMappo, Ippo, Mappo, SampledCbMappo, SharedMappo
from swarmtag_models.policies import SHIPPED, load_policy
from swarmtag_models.recipe import FORMAT, Recipe, default_recipe
from swarmtag_sim.physics import Physics
from swarmtag_sim.scenarios import load_scenario
from swarmtag_sim.tasks import senses_warnings
from swarmtag_sim.tasks.declaring import default_weights

ALGORITHMS: dict[str, type[Learner]] = {
    "cb-mappo": CbMappo,
    "mappo": Mappo,
    "mappo-shared": SharedMappo,
    "ippo": Ippo,
    "cb-mappo-sampled": SampledCbMappo,
}


class Run(Settings, frozen=True):
    """A team is an algorithm, the `module:name` of a `Learner`, or a policy that stays frozen."""

    scenario: Scenario
    recipe: Recipe = Recipe()
    red: str = "cb-mappo"
    blue: str = "mappo"
    seed: int = 0
    physics: Physics | None = None  # None for the recipe's warm-up and then JSBSim
    init: str | None = None  # the checkpoint that the learners start from

    def side(self, team: TeamName) -> str:
        return self.red if team == "red" else self.blue

    def learner_classes(self) -> dict[TeamName, type[Learner]]:
        """For the teams that learn."""
        classes = {}
        for team in self.scenario.sides:
            if (source := self.side(team)).lower() in ALGORITHMS:
                classes[team] = ALGORITHMS[source.lower()]
            elif is_plugin(source):
                classes[team] = load_plugin(source, Learner)
        return classes

    def make_learners(self, device: torch.device, peers: Peers) -> dict[TeamName, Learner]:
        classes = self.learner_classes()
        # Best responses have such long seeds, and must start like no other learner of their trial.
        long_seed = mixed_seed(self.seed, *(team in classes for team in TEAMS))
        with seeded(self.seed if self.seed < 2**32 else long_seed, device):
            return {
                team: kind(Setup(self.scenario, team, self.recipe, device, peers))
                for team, kind in classes.items()
            }

    def plugins(self) -> list[str]:
        """The `module:name` of each learner, network and reward, and of the task."""
        sources = (self.red, self.blue, self.recipe.network.actor, self.recipe.reward.function)
        return list(filter(is_plugin, (*sources, self.scenario.task)))

    def layouts(self) -> dict[TeamName, dict[str, Any]]:
        """What gives each learner's weights their meaning, but does not show in their shapes."""
        network = self.recipe.network
        return {
            team: {
                "network.head": network.head,
                "network.actor": network.actor.rpartition(":")[2],
                "senses.opponents": self.scenario.team(team).senses.opponents,
                "senses.mates": self.scenario.team(team).senses.mates,
            }
            for team in TEAMS
        }

    def pools(self) -> dict[TeamName, tuple[str, ...]]:
        """For each frozen team, the policies from which each episode draws one."""
        frozen = set(self.scenario.sides) - self.learner_classes().keys()
        return {team: (self.side(team), *self.recipe.pool) for team in TEAMS if team in frozen}

    def opponents(self) -> list[str]:
        return [source for pool in self.pools().values() for source in pool]

    def lineups(self) -> list[Scenario]:
        """The scenario at each of the team sizes from which each episode draws one."""
        # An episode meets the whole scenario's faults, whoever sits it out.
        lineups, rules = [self.scenario], msgspec.structs.replace(self.scenario, faults=Faults())
        for red, blue in self.recipe.sizes:
            if self.scenario.blue.size and not blue:
                raise InputError(f"The recipe's sizes have {red}v0, but blue needs a vehicle.")
            if red > self.scenario.red.size or blue > self.scenario.blue.size:
                raise InputError(f"The recipe's sizes reach {red}v{blue}. Raise --teams to match.")
            lineups.append(rules.changed(red={"size": red}, blue={"size": blue}))
        return lineups

    def stage_at(self, progress: float) -> tuple[Physics, int]:
        """The physics, and the decision steps for which each action is kept."""
        if progress < self.recipe.warm_up:
            return self.physics or "equations", self.recipe.repeat
        return self.physics or "jsbsim", 1

    def command(self) -> str:
        """The command that makes this run, for a model's card. Folders are left out of paths."""
        scenario = self.scenario
        names = [
            name
            for name, shipped in ((name, load_scenario(name)) for name in SCENARIOS)
            if all(key.endswith(".size") for key, _, _ in differences(shipped, scenario))
        ]
        words = ["swarmtag", "train", *(names or ["SCENARIO"]), "--out", "DIR"]
        words += ["--teams", f"{scenario.red.size}v{scenario.blue.size}", "--seed", str(self.seed)]
        for name in (*scenario.sides, "physics", "init"):
            if value := getattr(self, name):
                words += [f"--{name}", Path(value).name]
        if (format := self.recipe.format) != FORMAT:
            words += ["--set", f"format={format}"]
        for name, _, value in differences(default_recipe(scenario, format), self.recipe):
            shown = [Path(source).name for source in value] if name == "pool" else value
            words += ["--set", f"{name}={json.dumps(shown)}"]
        return shlex.join(words)

    def check(self) -> list[str]:
        """Refuse a run that cannot work, and return warnings."""
        warnings, pools = senses_warnings(self.scenario), self.pools()
        self.recipe.reward.weights(default_weights(self.scenario))
        for team, pool in pools.items():
            if is_bare_name(pool[0]) and pool[0].lower() not in SHIPPED:
                hint = suggest(pool[0], [*ALGORITHMS, *SHIPPED])
                raise InputError(f"'{pool[0]}' is neither an algorithm nor a policy. {hint}")
            for source in dict.fromkeys(pool):
                warnings += load_policy(source).check_fit(self.scenario, team, batched=True)
        if len(pools) == len(self.scenario.sides):
            raise InputError(f"Neither team learns. Give one of them: {', '.join(ALGORITHMS)}.")
        if self.recipe.pool and not pools:
            raise InputError("The recipe's pool is for a frozen team, but every team learns.")
        self.lineups()
        load_plugin(self.recipe.network.actor, Actor)
        try:
            inspect.signature(load_plugin(self.recipe.reward.function)).bind(*range(3))
        except TypeError:
            name = self.recipe.reward.function
            raise InputError(f"{name} must take (rollout, setup, progress).") from None
        return warnings


def differences(old: Any, new: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The dotted name and both values of each setting in which two structs differ."""
    old, new = (msgspec.json.decode(msgspec.json.encode(value)) for value in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from differences(old.get(name), new.get(name), f"{place}.{name}".lstrip("."))
    elif old != new:
        yield place, old, new
