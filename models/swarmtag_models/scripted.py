"""The scripted policies. `python -m swarmtag_models.scripted` remakes their model files.

`chaser`, `raider` and `spreader` are the yardsticks of reported strengths, so must not change.
"""

import sys

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_models.actor.heads import MAX_CLIMB, TiltHead
from swarmtag_models.export import export_policy
from swarmtag_models.policies import FOLDER
from swarmtag_models.view import FAR, Mix, Places, Scene, View

OPPONENTS, MATES = 4, 3
CRUISE = 7.0  # m/s
TILT_GAIN = 0.06  # shares of full tilt per m/s of velocity error
TURN_GAIN = 5.0  # shares of the full yaw rate per rad
LOOK_AHEAD = 5.0  # s: about the time that it takes to stop
EDGE_MARGIN, HEIGHT_MARGIN = 40.0, 12.0  # m
ELBOW_ROOM = 16.0  # m
STAND_OFF = 0.6  # share of the cone's length
TURN_COST, CLAIM_COST = 40.0, 30.0  # m per rad of bearing, and per team-mate that is nearer
SIDESTEP = 5.0  # m/s
APPROACH_GAIN, BRAKING_TIME = 0.3, 2.0  # m/s per m to go, from where it will be in that many s
POINTS, TAKEN_COST = 6, 200.0  # m for a point that a team-mate covers
OVERHEAD, DESCENT = 30.0, 5.0  # m above its goal that a raider flies, and before it that it is down
POST = 0.15  # where a guard waits, as a share of the way from its base to the other


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp(min=1e-3)


def _bearing(vectors: Tensor) -> Tensor:
    """A cheap stand-in for the angle to the right of the nose: its sine, and +-1 behind."""
    right = vectors[..., 1:2]
    return right / (vectors[..., :1].relu() + right.abs() + 1e-3)


class Hover(nn.Module):
    """Brakes to a standstill. The others steer by asking it for another velocity."""

    def __init__(self, opponents: int = OPPONENTS, mates: int = MATES) -> None:
        super().__init__()
        self.view = View(opponents, mates)
        self.head = TiltHead()
        # From the wanted velocity, the present one and the turn, to the head's action.
        self.action = Mix(
            7,
            [
                {1: 1.5 * TILT_GAIN, 4: -TILT_GAIN},  # the surplus offsets drag
                {0: -1.5 * TILT_GAIN, 3: TILT_GAIN},
                {6: TURN_GAIN},
                {2: -1 / MAX_CLIMB},
            ],
        )

    def forward(self, own: Tensor, contacts: Tensor, mask: Tensor, rules: Tensor) -> Tensor:
        scene = self.view(own, contacts, mask)
        return self.command(*self.steer(scene, rules), scene, own, rules)

    def command(
        self, velocity: Tensor, turn: Tensor, scene: Scene, own: Tensor, rules: Tensor
    ) -> Tensor:
        action = self.action(torch.cat([velocity, scene.pose[:, col.VELOCITY], turn], 1))
        return self.head(action, own, rules)

    def steer(self, scene: Scene, rules: Tensor) -> tuple[Tensor, Tensor]:
        """The wanted velocity, [batch, 3], and turn, [batch, 1]."""
        return scene.pose[:, col.VELOCITY] * 0, scene.pose[:, :1] * 0


def _keep_clear(velocity: Tensor, scene: Scene, rules: Tensor) -> Tensor:
    """`velocity`, held to the cruise and bent away from other vehicles and the arena's edge."""
    pose, others, distance, _ = scene
    velocity = velocity * (CRUISE / _length(velocity)).clamp(max=1)
    crowding = (ELBOW_ROOM - distance).relu() / distance.clamp(min=1e-3)
    velocity = velocity - (crowding.mT @ others[..., col.POSITION])[:, 0]

    level = pose[:, : col.DOWN] + LOOK_AHEAD * pose[:, col.V_NORTH : col.V_DOWN]
    radius = _length(level)
    beyond = (radius + EDGE_MARGIN - rules[:, col.RADIUS, None]).relu()
    down = pose[:, col.DOWN, None]
    sink = velocity[:, col.DOWN, None].minimum(-HEIGHT_MARGIN - rules[:, col.FLOOR, None] - down)
    sink = sink.maximum(HEIGHT_MARGIN - rules[:, col.CEILING, None] - down)
    return torch.cat([velocity[:, : col.DOWN] - level * (0.4 * beyond / radius), sink], 1)


class Chaser(Hover):
    """Goes for the handiest opponent that no team-mate is nearer to, and slips round its cone."""

    def steer(self, scene: Scene, rules: Tensor) -> tuple[Tensor, Tensor]:
        pose, others, distance, present = scene
        places, ranges = others[:, :OPPONENTS, col.POSITION], distance[:, :OPPONENTS]
        # A mate at m is nearer to an opponent at p if 2 p.m > m.m, which an empty slot is not.
        mates = others[:, OPPONENTS:, col.POSITION].mT
        nearer = 2 * places @ mates > distance[:, OPPONENTS:].mT.square()
        off_nose = 1 - places[..., :1] / ranges
        cost = ranges + TURN_COST * off_nose + nearer.float() @ torch.full((MATES, 1), CLAIM_COST)
        choice = cost.argmin(1, keepdim=True)
        target = others.gather(1, choice.expand(-1, -1, col.CONTACT_SIZE))[:, 0]
        found = present[:, 0] > 0

        # With nobody in sight, head for the centre.
        place = torch.where(found, target[:, col.POSITION], -pose[:, col.POSITION])
        place = torch.cat([place[:, : col.DOWN], target[:, col.DOWN, None]], 1)
        gap = _length(place)
        line, reach = place / gap, rules[:, col.TAG_RANGE, None]
        heading = target[:, col.HEADING, None]
        cos, sin, ahead, right = heading.cos(), heading.sin(), line[:, :1], line[:, 1:2]
        # The more squarely the target faces this vehicle, the more it goes round and not in.
        threat = (-(cos * ahead + sin * right) - 0.6).relu() * 2.5 * (gap < 2.5 * reach)
        side = torch.where(sin * ahead - cos * right > 0, -SIDESTEP, SIDESTEP)
        around = torch.cat([-right, ahead, ahead * 0], 1) * (side * threat)
        velocity = line * (0.3 * (gap - (STAND_OFF + threat * 0.8) * reach)).clamp(max=CRUISE)
        turn = _bearing(place + target[:, col.VELOCITY])
        return _keep_clear(velocity + around, scene, rules), turn


class Evader(Hover):
    """Backs away from opponents, the nearer the harder, and keeps its nose on the nearest."""

    def steer(self, scene: Scene, rules: Tensor) -> tuple[Tensor, Tensor]:
        places, ranges = scene.others[:, :OPPONENTS, col.POSITION], scene.distance[:, :OPPONENTS]
        alarm = (3 * rules[:, None, col.TAG_RANGE, None] - ranges).relu()
        velocity = ((-0.2 * alarm / ranges.clamp(min=1e-3)).mT @ places)[:, 0]
        return _keep_clear(velocity, scene, rules), _bearing(places[:, 0])


def _fly_to(place: Tensor, scene: Scene, rules: Tensor) -> Tensor:
    """The velocity that brings a vehicle to a stop at `place`."""
    velocity = APPROACH_GAIN * (place - BRAKING_TIME * scene.pose[:, col.VELOCITY])
    return _keep_clear(velocity, scene, rules)


class Raider(nn.Module):
    """For `flag`. The rearmost vehicle guards the base as a chaser, and the others fly for the
    flag. One carries it home, while the rest chase.
    """

    def __init__(self) -> None:
        super().__init__()
        self.chaser, self.places = Chaser(), Places(4)

    def forward(
        self, own: Tensor, contacts: Tensor, mask: Tensor, rules: Tensor, markers: Tensor
    ) -> Tensor:
        scene = self.chaser.view(own, contacts, mask)
        places, distances = self.places(own, markers)
        _, flag, home, away = places[..., col.POSITION].unbind(1)
        taken = places[:, 1, col.MARKER_VALUE, None] > 0
        carrying = taken & (distances[:, 1] < scene.distance[:, OPPONENTS:].amin(1).clamp(max=8))

        # Of each contact: how far it is ahead of this vehicle, on the way from home to away.
        axis = (away - home) / _length(away - home)
        ahead = scene.others[..., col.POSITION] @ axis[..., None]
        halfway = ((home + away) / 2 * axis).sum(1, keepdim=True)
        intruders = (scene.present * (ahead < halfway[:, None]))[:, :OPPONENTS]
        rearmost = (ahead[:, OPPONENTS:] < 0).float().sum(1) == 0
        guards = rearmost & (scene.present[:, OPPONENTS] > 0) & (halfway > 0) & ~carrying
        chases = (guards & (intruders.sum(1) > 0)) | (taken & ~guards & ~carrying)

        goal = torch.where(guards, home + POST * (away - home), torch.where(carrying, home, flag))
        # On the way there and back it flies high, over the cones.
        level = goal[:, : col.DOWN]
        rise = (_length(level) - DESCENT).clamp(0.0, OVERHEAD) * ~guards
        level = level * (2 * OVERHEAD / _length(level)).clamp(max=1)  # so that it climbs at once
        lane = torch.cat([level, goal[:, col.DOWN, None] - rise], 1)
        velocity, turn = self.chaser.steer(scene, rules)
        velocity = torch.where(chases, velocity, _fly_to(lane, scene, rules))
        turn = torch.where(chases | guards, turn, _bearing(goal))
        return self.chaser.command(velocity, turn, scene, own, rules)


class Spreader(nn.Module):
    """For `cover`. Goes to the nearest point, but less gladly for each team-mate that is nearer to
    it, and last of all to one that a team-mate covers.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hover, self.places = Hover(0, POINTS - 1), Places(POINTS)

    def forward(
        self, own: Tensor, contacts: Tensor, mask: Tensor, rules: Tensor, markers: Tensor
    ) -> Tensor:
        scene = self.hover.view(own, contacts, mask)
        points, distances = self.places(own, markers)
        places, mates = points[..., col.POSITION], scene.others[..., col.POSITION]
        claims = (2 * places @ mates.mT > scene.distance.mT.square()).float().sum(2, keepdim=True)
        taken = (points[..., col.MARKER_VALUE, None] >= 1) * claims.clamp(max=1)
        cost = distances + CLAIM_COST * claims + TAKEN_COST * taken
        cost = torch.where(points[..., col.PRESENT :] > 0, cost, FAR)
        goal = places.gather(1, cost.argmin(1, keepdim=True).expand(-1, -1, 3))[:, 0]
        return self.hover.command(_fly_to(goal, scene, rules), goal[:, :1] * 0, scene, own, rules)


SCRIPTED: dict[str, type[nn.Module]] = {
    kind.__name__.lower(): kind for kind in (Hover, Chaser, Evader, Raider, Spreader)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SCRIPTED:
        provenance = {"command": "python -m swarmtag_models.scripted"}
        export_policy(SCRIPTED[name](), FOLDER / f"{name}.onnx", provenance=provenance)
