"""Draws an arena from above, north up. Only a window needs more than NumPy."""

import os
from typing import Any

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS, Scenario
from swarmtag_sim.arenas import Arenas

RENDER_MODES = ("human", "rgb_array")
PIXELS = 512
OUTSIDE, INSIDE, OUT = (226, 229, 233), (252, 252, 252), (170, 174, 180)
COLOURS = {"red": (214, 57, 57), "blue": (40, 104, 214)}
RINGS, NEUTRAL = {col.RED: COLOURS["red"], col.BLUE: COLOURS["blue"]}, (46, 139, 87)
MARK = 4  # pixels from a vehicle's centre to its edge
CONE_OPACITY = 0.16


class Renderer:
    """Gymnasium's render modes, for the first arena. A copy opens a window of its own."""

    def __init__(self, mode: str | None, scenario: Scenario) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise InputError(f"render_mode is None, 'human' or 'rgb_array', not {mode!r}.")
        self._mode, self._scenario = mode, scenario
        self._window: Window | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode, self._scenario)

    def render(self, arenas: Arenas) -> np.ndarray | None:
        self.show(arenas, paced=False)
        return self._draw(arenas) if self._mode == "rgb_array" else None

    def show(self, arenas: Arenas, paced: bool = True) -> None:
        """In the `human` mode, show a decision step, no faster than real time if `paced`."""
        if self._mode == "human":
            self._window = self._window or Window()
            self._window.show(self._draw(arenas), self._scenario.clock.decision_rate * paced)

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def _draw(self, arenas: Arenas) -> np.ndarray:
        return draw_arena(arenas)


class Window:
    """Once its user has closed it, it shows nothing and holds nothing up."""

    def __init__(self) -> None:
        instead = "or use render_mode='rgb_array'."
        try:
            import pygame
        except ImportError:
            raise InputError(
                f"A window needs pygame. Run `pip install pygame-ce`, {instead}"
            ) from None
        try:
            pygame.display.init()
            # With no display, SDL falls back on a driver that shows nothing.
            if pygame.display.get_driver() in {"offscreen", "dummy"} - {
                os.getenv("SDL_VIDEODRIVER")
            }:
                raise pygame.error("there is no display")
            self._window = pygame.Window("swarmtag", (PIXELS, PIXELS))
        except pygame.error as error:
            pygame.display.quit()
            raise InputError(f"No window opens: {error}. Run on a desktop, {instead}") from None
        self._clock, self._open = pygame.time.Clock(), True

    def show(self, image: np.ndarray, rate: float) -> None:
        """At most `rate` a second, or at once if that is 0."""
        import pygame

        if self._open and any(event.type == pygame.WINDOWCLOSE for event in pygame.event.get()):
            self.close()
        if self._open:
            self._clock.tick(rate)
            picture = pygame.surfarray.make_surface(image.swapaxes(0, 1))
            self._window.get_surface().blit(picture)
            self._window.flip()

    def close(self) -> None:
        self._open = False
        self._window.destroy()


def draw_arena(arenas: Arenas) -> np.ndarray:
    """[PIXELS, PIXELS, 3]. Red vehicles are diamonds and blue ones discs; those out are grey.

    Markers are rings, and pillars look like the outside.
    """
    scenario, referee = arenas.scenario, arenas.referee
    states, play_statuses = arenas.states[0], referee.play_status[0]
    pixel = 2.1 * scenario.arena.radius / PIXELS  # m
    easts = (np.arange(PIXELS) - (PIXELS - 1) / 2) * pixel
    norths = -easts[:, None]
    inside = np.hypot(norths, easts) <= scenario.arena.radius
    for pillar in scenario.pillars:
        inside &= np.hypot(norths - pillar.north, easts - pillar.east) > pillar.radius
    image = np.where(inside[..., None], INSIDE, OUTSIDE).astype(np.float32)
    for marker in referee.markers[0]:
        if marker[col.MARKER_PRESENT] != col.HIDDEN:
            distance = np.hypot(norths - marker[col.NORTH], easts - marker[col.EAST])
            ring = abs(distance - max(marker[col.MARKER_RADIUS], MARK * pixel)) <= pixel
            image[ring] = RINGS.get(int(marker[col.MARKER_TEAM]), NEUTRAL)
    for team in TEAMS:
        tag, members = scenario.team(team).tag, scenario.members(team)
        reach = max(tag.range, MARK * pixel) + 2 * pixel
        for state, play_status in zip(states[members], play_statuses[members], strict=True):
            rows, columns = (
                _span(-state[col.NORTH], reach, easts),
                _span(state[col.EAST], reach, easts),
            )
            north, east = norths[rows] - state[col.NORTH], easts[columns] - state[col.EAST]
            patch, distance = image[rows, columns], np.hypot(north, east)
            if play_status == col.IN_PLAY and referee.declaration.has_cones:
                ahead = north * np.cos(state[col.YAW]) + east * np.sin(state[col.YAW])
                cone = (distance <= tag.range) & (ahead >= distance * np.cos(tag.half_angle))
                patch[cone] += CONE_OPACITY * (COLOURS[team] - patch[cone])
            extent = (abs(north) + abs(east)) / 1.3 if team == "red" else distance
            patch[extent <= MARK * pixel] = COLOURS[team] if play_status == col.IN_PLAY else OUT
    return image.astype(np.uint8)


def _span(centre: float, reach: float, axis: np.ndarray) -> slice:
    return slice(*np.searchsorted(axis, (centre - reach, centre + reach)))
