"""How to train, as data. A recipe file names only what differs from these defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.storage.settings import (
    Settings,
    convert,
    merge,
    part_of,
    read_assignments,
    read_table,
)

FORMAT = 2  # differs from 1 in `QUICK_TAG` alone

# Format 2's defaults for tag, where they differ from the fields' own.
QUICK_TAG = {
    "samples": 800_000,
    "warm_up": 0.88,
    "frozen_repeat": 3,
    "network": {"layers": [64, 64], "critic_layers": [64, 64], "summary": 16},
    "update": {"muon_rate": 0.014, "discount": 0.993, "trace": 0.96, "clip": 0.25},
}

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=-1000, le=1000)]
Width = Annotated[int, Meta(ge=1, le=2048)]
Size = Annotated[int, Meta(ge=1, le=500)]
BlueSize = Annotated[int, Meta(ge=0, le=500)]
Layers = Annotated[tuple[Width, ...], Meta(min_length=1, max_length=8)]

# What Stable-Baselines3, CleanRL, RLlib and others call our fields.
OTHER_NAMES = {
    "layers": "hidden_sizes net_arch hidden_size hidden_dim fcnet_hiddens",
    "memory": "rnn_hidden_size lstm_hidden_size use_rnn",
    "learning_rate": "lr actor_lr critic_lr",
    "discount": "gamma discount_factor",
    "trace": "gae_lambda lambda lam lmbda lambda_",
    "clip": "clip_range clip_coef clip_param clip_epsilon clip_eps clip_ratio eps_clip",
    "epochs": "n_epochs num_epochs update_epochs ppo_epoch ppo_epochs num_sgd_iter",
    "minibatches": "num_minibatches num_mini_batch minibatch_size batch_size",
    "sequence": "data_chunk_length max_seq_len",
    "noise": "std log_std_init action_std",
    "entropy": "ent_coef entropy_coef entropy_coeff",
    "max_gradient": "max_grad_norm grad_clip grad_norm_clip",
    "samples": "total_timesteps timesteps num_env_steps max_n_frames t_max",
    "repeat": "action_repeat frame_skip",
    "vehicles": "num_envs n_envs n_rollout_threads",
    "horizon": "n_steps num_steps rollout_length rollout_fragment_length",
}


class Reward(Settings, frozen=True):
    rest: ClassVar = "terms"

    function: str = "swarmtag_models.learning.reward:weighted"
    # The weights of tag's terms. See `default_recipe` for another task's.
    tag: Weight = 1.0
    tagged: Weight = -0.45
    left_arena: Weight = -2.0
    close_pass: Weight = -0.3
    win: Weight = 0.0
    facing: Weight = 0.005
    # Share of the run over which `facing` fades to nothing. Early on it teaches a vehicle to keep
    # its nose on an opponent and to stay in play; later, staring would pay better than tagging.
    facing_fade: Annotated[float, Meta(gt=0, le=1000)] = 0.2
    # Each step, from nothing at `margin` to this weight at the arena's edge.
    near_edge: Weight = -0.03
    margin: Annotated[float, Meta(gt=0, le=1000)] = 15.0  # m
    team_share: Share = 0.2  # of the team's mean reward in each vehicle's
    terms: dict[str, Weight] | UnsetType = UNSET  # the weight of each term that tag does not have

    def weights(self, defaults: Mapping[str, float]) -> dict[str, float]:
        """For each of a task's terms, given with the task's own weights."""
        terms = self.terms or {}
        for name in terms.keys() - defaults:
            hint = suggest(name, {*defaults, *Reward.__struct_fields__})
            raise InputError(f"recipe: unknown field 'reward.{name}'. {hint}")
        given = msgspec.structs.asdict(self) | terms
        return {term: given.get(term, weight) for term, weight in defaults.items()}


class Network(Settings, frozen=True):
    other_names: ClassVar = OTHER_NAMES

    actor: str = "swarmtag_models.actor:Actor"
    head: Literal["tilt", "rates"] = "tilt"
    layers: Layers = (128, 128)
    memory: Annotated[int, Meta(ge=0, le=1024)] = 0  # the width of a GRU after the layers
    critic_layers: Layers = (128, 64)
    summary: Width = 32  # numbers in which the critic sums up each team


class Update(Settings, frozen=True):
    other_names: ClassVar = OTHER_NAMES

    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 2e-3  # falls in a line to a tenth
    # Above 0, the hidden layers learn by Muon at this rate, which falls likewise.
    muon_rate: Share | UnsetType = UNSET
    discount: Share = 0.995  # gamma, for each decision step
    trace: Share = 0.97  # lambda, likewise
    clip: Annotated[float, Meta(gt=0, le=10)] = 0.2
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    minibatches: Annotated[int, Meta(ge=1, le=1000)] = 4  # in each epoch
    sequence: Annotated[int, Meta(ge=1, le=1000)] = 8  # steps that a memory is trained through
    noise: Annotated[float, Meta(gt=0, le=10)] = 0.6  # the actions' first standard deviation
    entropy: Share = 0.003
    max_gradient: Annotated[float, Meta(gt=0, le=1000)] = 1.0


class Recipe(Settings, frozen=True):
    other_names: ClassVar = OTHER_NAMES

    format: Annotated[int, Meta(ge=1, le=FORMAT)] = 1
    samples: Annotated[int, Meta(ge=1, le=10**12)] = 1_600_000
    # Share of the samples flown on Eq. 1 before JSBSim, which takes the rest.
    warm_up: Share = 0.55
    # Decision steps for which the warm-up keeps each action. At these rate limits, noise that
    # changes at every step hardly moves a vehicle, and so teaches little.
    repeat: Annotated[int, Meta(ge=1, le=50)] = 5
    # Of those steps, for how many a frozen team keeps a command. Its model is the largest cost.
    frozen_repeat: Annotated[int, Meta(ge=1, le=50)] | UnsetType = UNSET
    vehicles: Annotated[int, Meta(ge=2, le=20_000)] = 1536  # in all arenas of all workers
    horizon: Annotated[int, Meta(ge=1, le=1000)] = 40  # decision steps between updates
    pool: Annotated[tuple[str, ...], Meta(max_length=256)] = ()  # more policies for a frozen team
    # More team sizes, [red, blue], none above the scenario's. Each episode draws one.
    sizes: Annotated[tuple[tuple[Size, BlueSize], ...], Meta(max_length=256)] = ()
    # Share of the episodes that go to the sizes and opponents where wins are most in doubt.
    priority: Share = 0.0
    checkpoint_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 20.0
    reward: Reward = Reward()
    network: Network = Network()
    update: Update = Update()
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); for the user's own code


type Assignments = Iterable[str] | Mapping[str, Any]
RecipeChanges = Annotated[dict[str, Any], part_of(Recipe)]


def default_recipe(scenario: Scenario, format: int = 1) -> Recipe:
    """That format's defaults, with the reward weights of the scenario's task."""
    from swarmtag_sim.tasks.declaring import default_weights

    recipe = changed_recipe(
        Recipe(format), {"reward": default_weights(scenario)}, "The task's rewards"
    )
    quick = format > 1 and scenario.task == "tag"
    return changed_recipe(recipe, QUICK_TAG, "recipe") if quick else recipe


def named_format(path: Path | None, assignments: Assignments, otherwise: int) -> int:
    return load_recipe(path, assignments, Recipe(otherwise)).format


def changed_recipe(base: Recipe, changes: Mapping[str, Any], source: object) -> Recipe:
    table = msgspec.json.decode(msgspec.json.encode(base))
    return convert(merge(table, dict(changes)), Recipe, source)


def load_recipe(
    path: Path | None = None,
    assignments: Assignments = (),
    base: Recipe | None = None,
) -> Recipe:
    """The defaults or `base`, under a recipe file, under assignments such as `reward.tag=2`."""
    recipe = base or Recipe()
    if path:
        recipe = changed_recipe(recipe, read_table(path, FORMAT), path)
    return changed_recipe(recipe, read_assignments(assignments), "recipe")
