"""What a task of your own is made from."""

from swarmtag_sim.tasks.cover import Cover
from swarmtag_sim.tasks.flag import Flag
from swarmtag_sim.tasks.markers import Markers
from swarmtag_sim.tasks.tag import Tag
from swarmtag_sim.tasks.task import Task

__all__ = ["Cover", "Flag", "Markers", "Tag", "Task"]
