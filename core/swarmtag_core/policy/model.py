"""The model file, which is the whole policy, and its runner."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import onnxruntime

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.observation import (
    EXTRAS,
    FIXED_COLUMNS,
    Observation,
    blank_observation,
    extra_shapes,
    input_shapes,
)
from swarmtag_core.game.scenario import Scenario, Senses, TeamName
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_core.policy.external_data import refers_to_files
from swarmtag_core.policy.row_independence import BATCHES, Graph
from swarmtag_core.policy.watchdog import T, Watchdog
from swarmtag_core.storage.files import read_bytes
from swarmtag_core.storage.versioned import decode_json

FORMAT = 1
CARD_KEY = "swarmtag"  # of the ONNX metadata entry that holds the card, as JSON
MAX_MODEL_BYTES = 64_000_000
SELF_TEST_TOLERANCE = 1e-3
PATIENCE = 20.0  # s for one run of a model, unless its user sets less


class ModelError(InputError):
    """A model gave no command that could be flown."""


def _length(size: int) -> msgspec.Meta:
    return msgspec.Meta(min_length=size, max_length=size)


class Example(msgspec.Struct, omit_defaults=True):
    """One vehicle's inputs, with the command that the model gave for them from a blank memory."""

    own: Annotated[list[float], _length(col.OWN_SIZE)]
    contacts: list[Annotated[list[float], _length(col.CONTACT_SIZE)]]
    rules: Annotated[list[float], _length(col.RULES_SIZE)]
    command: Annotated[list[float], _length(col.COMMAND_SIZE)]
    extras: dict[str, list[list[float]]] = {}
    message: list[float] = []

    def __post_init__(self) -> None:
        if any(len({*map(len, slots)}) != 1 for slots in self.extras.values()):
            raise ValueError("an optional input is ragged")

    def observation(self) -> Observation:
        contacts = np.array(self.contacts, np.float32).reshape(1, -1, col.CONTACT_SIZE)
        mask = np.ones(contacts.shape[:2], np.float32)
        lists = {"own": self.own, "rules": self.rules, **self.extras}
        arrays = {name: np.array([values], np.float32) for name, values in lists.items()}
        return Observation.from_inputs({"contacts": contacts, "mask": mask, **arrays})


class Card(msgspec.Struct, omit_defaults=True):
    """What a model file says of itself."""

    format: int
    decision_rate: float | None  # Hz; None for a policy that suits any
    airframe: dict[str, Any] | None  # the scenario's tables in training; None where any suits
    limits: dict[str, Any] | None
    provenance: dict[str, Any]  # how it was made: command, seed, samples, versions
    examples: list[Example]
    slots: dict[str, int] = {}  # of each optional input in training


class Outputs(NamedTuple):
    commands: np.ndarray  # [batch, COMMAND_SIZE], not yet limited
    memory: np.ndarray  # [batch, memory_size], for the next decision
    messages: np.ndarray  # [batch, message_size], for the team radio


class Policy:
    """A loaded model that has passed its self-test.

    Its inputs are the fields of `Observation` and its output is `command`, [batch, COMMAND_SIZE].
    It may take the observation's `extras` too, and gets one empty slot of any that is absent.
    A recurrent one also takes `memory`, [batch, memory_size], and gives `next_memory`.
    One that speaks on the team radio gives `message` too, [batch, message_size].
    A row gets the command that an agent, which runs that row alone, would get.
    """

    def __init__(self, model: bytes, name: str, provider: str = CPU_PROVIDER) -> None:
        self.content, self.name, self._provider = model, name, provider
        self.sha256 = hashlib.sha256(model).hexdigest()
        self._watchdog = Watchdog(PATIENCE)
        self._session = self._supervised(lambda: self._open(model, provider))
        self.card = _read_card(self._session, name)
        shapes = {node.name: node.shape for node in self._session.get_inputs()}
        self._inputs = [field for field in Observation._fields if field in shapes]
        self.extras: dict[str, int] = {n: (shapes[n] or [0])[-1] for n in EXTRAS if n in shapes}
        if not all(isinstance(width, int) and 0 < width < 100 for width in self.extras.values()):
            raise InputError(f"{name}: an optional input has no fixed columns. Export it again.")
        for extra, width in FIXED_COLUMNS.items():
            if self.extras.get(extra, width) != width:
                raise InputError(
                    f"{name}: its {extra} lack their {width} columns. Export it again."
                )
        self.memory_size: int = shapes.get("memory", [0])[-1]
        if not isinstance(self.memory_size, int):
            raise InputError(f"{name}: its memory has no fixed size. Export it again.")
        self._outputs = ["command", "next_memory"] if self.memory_size else ["command"]
        self.message_size = max((len(each.message) for each in self.card.examples), default=0)
        self._outputs += ["message"] * bool(self.message_size)
        self._independent: dict[tuple[int, ...], bool] = {}  # by `_slots`
        self._supervised(self._self_test)

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.content, self.name, self._provider)

    @classmethod
    def load(cls, path: Path, provider: str = CPU_PROVIDER) -> "Policy":
        return cls(read_bytes(path, MAX_MODEL_BYTES, "a model"), str(path), provider)

    def blank_memory(self, batch: int) -> np.ndarray:
        return np.zeros((batch, self.memory_size), np.float32)

    def act(self, observation: Observation, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Commands, not yet limited, and the memory for the next decision."""
        return self.decide(observation, memory)[:2]

    def decide(self, observation: Observation, memory: np.ndarray) -> Outputs:
        """As `act`, with the messages."""
        # A proved graph does the same work for every input, so it cannot begin to hang. An agent
        # seeks no proof: it has a process of its own to end.
        count, slots = len(observation.own), self._slots(observation)
        if self.runs_batched(observation) if count > 1 else self._independent.get(slots, True):
            return self._run(observation, memory)
        rows = [slice(row, row + 1) for row in range(max(count, 1))]
        inputs = [(observation.take(row), memory[row]) for row in rows]
        alone = self._supervised(lambda: [self._run(*each) for each in inputs])
        return Outputs(*map(np.concatenate, zip(*alone, strict=True)))

    def runs_batched(self, observation: Observation) -> bool:
        """Whether rows of this shape are proved not to affect each other. If not, `act` is slow."""
        slots = self._slots(observation)
        if slots not in self._independent:
            self._independent[slots] = self._supervised(lambda: self._prove(observation))
        return self._independent[slots]

    def _slots(self, observation: Observation) -> tuple[int, ...]:
        """Of the contacts, and of each optional input."""
        given = observation.extras
        counts = [given[name].shape[1] if name in given else 0 for name in self.extras]
        return observation.mask.shape[1], *counts

    def _prove(self, like: Observation) -> bool:
        feed = self._feed(like, self.blank_memory(len(like.own)))
        try:
            graph = Graph(self.content)
            session, runs = self._open(graph.exposed(), CPU_PROVIDER), []
            for batch in BATCHES:
                rows = {name: array[[0] * batch] for name, array in feed.items()}
                with self._watchdog as options:
                    values = session.run(graph.values, rows, options)
                runs.append(dict(zip(graph.values, values, strict=True)))
            return graph.keeps_rows_apart(runs, feed, self._outputs)
        except Exception:  # whatever stops the proof leaves the model to run row by row
            return False

    def _open(self, model: bytes, provider: str) -> onnxruntime.InferenceSession:
        with self._watchdog:  # operations on constants are run now
            return _open_session(model, self.name, provider)

    def _supervised(self, work: Callable[[], T]) -> T:
        try:
            return self._watchdog.supervise(work)
        except TimeoutError:
            raise self._no_answer() from None

    def _no_answer(self) -> ModelError:
        return ModelError(f"{self.name} gave no answer in {self.patience:g} s.")

    def _feed(self, observation: Observation, memory: np.ndarray) -> dict[str, np.ndarray]:
        feed = {field: getattr(observation, field) for field in self._inputs}
        for name, width in self.extras.items():
            given = observation.extras.get(name)
            absent = given is None or not given.shape[1]
            feed[name] = np.zeros((len(observation.own), 1, width), np.float32) if absent else given
        if self.memory_size:
            feed["memory"] = memory
        return feed

    def _run(self, observation: Observation, memory: np.ndarray) -> Outputs:
        feed = self._feed(observation, memory)
        try:
            with self._watchdog as options:
                command, *rest = self._session.run(self._outputs, feed, options)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            if self._watchdog.fired:
                raise self._no_answer() from None
            raise ModelError(f"{self.name} failed: {str(error).strip()}") from None
        if command.shape != (len(observation.own), col.COMMAND_SIZE):
            raise ModelError(f"{self.name} gave commands of the shape {command.shape}.")
        next_memory = rest[0] if self.memory_size else memory
        if next_memory.shape != memory.shape:
            raise ModelError(f"{self.name} gave a memory of the shape {next_memory.shape}.")
        messages = rest[-1] if self.message_size else command[:, :0]
        if messages.shape != (len(command), self.message_size):
            raise ModelError(f"{self.name} gave messages of the shape {messages.shape}.")
        return Outputs(command, next_memory, messages)

    @property
    def patience(self) -> float:
        """Seconds after which `act` stops the model."""
        return self._watchdog.patience

    @patience.setter
    def patience(self, seconds: float) -> None:
        if seconds != self.patience:
            self._watchdog = Watchdog(seconds)

    def check_fit(self, scenario: Scenario, team: TeamName, batched: bool = False) -> list[str]:
        """Refuse a scenario that the model cannot play, and return warnings for the rest.

        `batched` says that it is to fly many vehicles at once.
        """
        card, rate = self.card, scenario.clock.decision_rate
        if card.decision_rate not in (None, rate):
            raise InputError(
                f"{self.name} was trained for {card.decision_rate:g} decisions a second, but the "
                f"scenario has {rate:g}. Change clock.decision_rate, or train on this scenario."
            )
        warnings = []
        for table, trained, given in (
            ("another airframe", card.airframe, scenario.airframe_of(team)),
            ("other limits", card.limits, scenario.team(team).limits),
        ):
            now = msgspec.json.decode(msgspec.json.encode(given))
            if trained and (differing := [key for key in trained if trained[key] != now.get(key)]):
                details = "; ".join(
                    f"{key} {trained[key]}, now {now.get(key)}" for key in differing
                )
                warnings.append(f"{self.name} was trained for {table} ({details}).")
        senses = scenario.team(team).senses
        for size in (self.message_size, self.extras.get("messages", 1) - 1):
            if size and senses.radio and size != senses.radio.size:
                raise InputError(
                    f"{self.name} has messages of {size} numbers, but {team}'s radio carries "
                    f"{senses.radio.size}. Change senses.radio.size, or train on this scenario."
                )
        counts = {name: slots for name, (slots, _) in extra_shapes(senses).items()}
        for name in self.extras:
            count = counts.get(name, 0)
            if not count or card.slots.get(name, count) != count:
                wanted = card.slots.get(name, "some")
                warnings.append(f"{self.name} takes {wanted} {name}, but here it senses {count}.")
        if scenario.pillars and team in scenario.sides and "pillars" not in self.extras:
            warnings.append(f"{self.name} takes no pillars, so it may fly into them.")
        if batched and not self.runs_batched(self._alone(senses)):
            warnings.append(
                f"{self.name} runs row by row, which is many times slower, as its graph does not "
                "prove that no row affects another. See Batches in docs/policies.md."
            )
        return warnings

    def _alone(self, senses: Senses) -> Observation:
        """One vehicle that senses nothing."""
        alone, example = blank_observation(input_shapes(senses), 1), self.card.examples[0]
        alone.own[:], alone.rules[:] = example.own, example.rules
        return alone

    def _self_test(self) -> None:
        if not self.card.examples:
            raise InputError(f"{self.name}: its card has no self-test. Export it again.")
        for example in self.card.examples:
            command, _, message = self.decide(example.observation(), self.blank_memory(1))
            given, wanted = np.append(command, message), example.command + example.message
            if len(given) != len(wanted) or not np.allclose(given, wanted, 0, SELF_TEST_TOLERANCE):
                raise InputError(
                    f"{self.name} fails its self-test: it gave {given.tolist()} where its card "
                    f"says {wanted}. Export it again."
                )


def _open_session(model: bytes, name: str, provider: str) -> onnxruntime.InferenceSession:
    available = onnxruntime.get_available_providers()
    if provider not in available:
        raise InputError(f"ONNX Runtime here has no {provider}. {suggest(provider, available)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        if refers_to_files(model):
            raise ValueError("it refers to outside files")
        session = onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(
            f"{name} is not a whole ONNX model in one file: {str(error).strip().rstrip('.')}. "
            "Make one with `swarmtag export`."
        ) from None
    # A provider whose libraries are missing is left out with only a line in the log.
    if provider not in session.get_providers():
        raise InputError(f"{provider} did not start. Install the libraries that it needs.")
    return session


def _read_card(session: onnxruntime.InferenceSession, name: str) -> Card:
    text = session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
    if text is None:
        raise InputError(f"{name} is an ONNX file but no policy. Make one with `swarmtag export`.")
    return decode_json(text, Card, FORMAT, f"The card of {name}")
