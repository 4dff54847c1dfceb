"""Finds a policy by its shipped name or its path."""

from pathlib import Path

from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.versioned import find_file

FOLDER = Path(__file__).parent
SHIPPED = {path.stem: path for path in sorted(FOLDER.glob("*.onnx"))}


def locate(source: str | Path) -> Path:
    """The file may not exist yet."""
    return SHIPPED.get(str(source).lower(), Path(source))


def policy_path(source: str | Path) -> Path:
    return find_file(source, SHIPPED, "policy")


def load_policy(source: str | Path) -> Policy:
    path = policy_path(source)
    policy = Policy.load(path)
    policy.name = path.stem if path.parent == FOLDER else str(source)
    return policy
