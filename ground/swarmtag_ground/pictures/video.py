"""Films an episode from above, at the speed of play. Only what moves is drawn for each frame."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import to_rgb, to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

from swarmtag_core import columns as col
from swarmtag_core.frames import wrap_angle
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.pictures.episode import EpisodeTracks
from swarmtag_ground.pictures.panels import (
    NEUTRAL,
    Theme,
    crowding,
    draw_arena,
    frame_standings,
    marker_circles,
    standings,
    standings_title,
)

THEME = Theme(
    {"red": "#ff6b5e", "blue": "#4db5ff"}, "#0a0f17", "#101722", "#243144", "#8e9db3", "#e4ebf5"
)
HOLD_COLOUR = "#ffc857"
INCHES = (8.0, 4.5)
FORMATS = {".mp4": (160, 20), ".gif": (100, 10)}  # dots an inch, frames a second
NEARLY_ALL = 0.7  # share of the arena's width from which all of it is shown
TRAIL = 4.0  # s
FLASH = 1.0  # s for which a ring spreads from a vehicle that went out
LAST_FRAME = 2.0  # s for which the outcome stays
DART = np.array(
    [1.2, -0.8 + 0.75j, -0.35, -0.8 - 0.75j]
)  # a vehicle that heads along the real axis


def write_video(episode: EpisodeTracks, path: Path) -> None:
    gif = path.suffix.lower() == ".gif"
    dpi, rate = FORMATS[path.suffix.lower()]
    with style.context(["default", THEME.settings(10)]), av.open(path, "w") as file:
        stream = (
            file.add_stream("gif", rate)
            if gif
            else file.add_stream("h264", rate, {"preset": "veryfast", "crf": "20"})
        )
        stream.cctx.width, stream.cctx.height = (round(dpi * inches) for inches in INCHES)
        stream.cctx.pix_fmt = "pal8" if gif else "yuv420p"
        palette = _Palette()
        for pixels in Film(episode, dpi).frames(rate):
            frame = palette.frame(pixels) if gif else av.VideoFrame.from_ndarray(pixels, "rgba")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


class _Palette:
    """The same for every frame, so that a GIF need store only the pixels that change."""

    def __init__(self) -> None:
        ground, inks = (
            np.array(to_rgb(THEME.arena)),
            (*THEME.teams.values(), HOLD_COLOUR, NEUTRAL, THEME.text),
        )
        strengths = np.linspace(0, 1, 8)[1:] ** 1.3
        blends = [ground + s * (to_rgb(ink) - ground) for ink in inks for s in strengths]
        plain = map(to_rgb, (THEME.paper, THEME.arena, THEME.rule, THEME.dim))
        colours = np.round(255 * np.array([*plain, *blends])).astype(np.uint8)
        self._image = Image.new("P", (1, 1))
        self._image.putpalette(colours.tobytes())
        self._argb = np.zeros((256, 4), np.uint8)
        self._argb[: len(colours)] = np.insert(colours, 0, 255, axis=1)

    def frame(self, pixels: np.ndarray) -> av.VideoFrame:
        image = Image.fromarray(pixels).convert("RGB")
        indices = np.asarray(image.quantize(palette=self._image, dither=Image.Dither.NONE))
        return av.VideoFrame.from_ndarray((indices, self._argb), "pal8")


class Film:
    def __init__(self, episode: EpisodeTracks, dpi: int) -> None:
        self._episode, self._last_steps = episode, episode.last_steps
        self._places = episode.places @ np.array([1, 1j])  # east + i north
        self._colours = to_rgba_array(THEME.colours(episode))
        self._standings = {team: standings(episode, team) for team in episode.policies}
        self._figure = Figure(INCHES, dpi)
        self._canvas = FigureCanvasAgg(self._figure)
        self._arena, self._score = self._lay_out_arena(), self._lay_out_score()
        for artist in (*self._arena, *self._score):
            artist.set_animated(True)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self._figure.bbox)

    def frames(self, rate: int) -> Iterator[np.ndarray]:
        """[height, width, RGBA]"""
        times, shown = self._episode.times, None
        for time in np.arange(times[0], times[-1] + LAST_FRAME, 1 / rate):
            step = int(np.searchsorted(times, time + 1e-6, "right")) - 1
            self._move_vehicles(time, step)
            if step != shown:  # text is slow to draw, and changes only with the step
                self._move_score(shown := step)
                self._draw(self._background, self._score)
                scored = self._canvas.copy_from_bbox(self._figure.bbox)
            self._draw(scored, self._arena)
            yield np.asarray(self._canvas.buffer_rgba())

    def _draw(self, background: object, artists: list[Artist]) -> None:
        self._canvas.restore_region(background)
        for artist in artists:
            self._figure.draw_artist(artist)

    def _lay_out_arena(self) -> list[Artist]:
        """Returns what moves."""
        axes = self._figure.add_axes((0.015, 0.025, 0.95 * INCHES[1] / INCHES[0], 0.95))
        draw_arena(axes, self._episode, THEME)
        axes.set_axis_off()
        edge = 1.01 * self._episode.scenario.arena.radius
        if np.ptp(axes.get_xlim()) > NEARLY_ALL * 2 * edge:
            axes.set(xlim=(-edge, edge), ylim=(-edge, edge))
        scale, view = crowding(self._episode), float(np.ptp(axes.get_xlim()))
        self._dart = DART * view * 0.013 * scale
        self._trails = {
            team: axes.plot([], [], c=THEME.teams[team], lw=1.1 * scale, alpha=0.45)[0]
            for team in TEAMS
        }
        self._holds = LineCollection([], lw=1.2 * scale, colors=HOLD_COLOUR)
        self._crosses = axes.scatter([], [], 26 * scale**2, marker="x", lw=1.3 * scale)
        self._rings = axes.scatter([], [], facecolors="none", lw=1.4 * scale)
        self._vehicles = PolyCollection([], lw=0)
        self._markers = PatchCollection([], lw=1.2)
        for collection in (self._markers, self._holds, self._vehicles):
            axes.add_collection(collection, autolim=False)
        rings = f"rings {self._episode.scenario.arena.radius / 4:g} m apart"
        self._figure.text(
            0.965,
            0.035,
            f"\N{MULTIPLICATION SIGN} out     {rings}",
            c=THEME.dim,
            size=8,
            ha="right",
        )
        if (self._episode.holding != col.NOBODY).any() or self._episode.task.has_cones:
            self._figure.text(0.6, 0.035, "━ hold", c=HOLD_COLOUR, size=8)
        if damage := self._episode.damage:
            self._figure.text(0.015, 0.985, damage, c=HOLD_COLOUR, size=7, va="top")
        marks = (self._holds, self._crosses, self._rings, self._vehicles)
        return [self._markers, *self._trails.values(), *marks]

    def _lay_out_score(self) -> list[Artist]:
        episode, text = self._episode, self._figure.text
        self._clock = text(0.965, 0.89, "", size=15, ha="right", c=THEME.dim)
        self._heading = text(0.6, 0.89, "", size=15, weight="bold")
        axes = self._figure.add_axes((0.655, 0.2, 0.31, 0.26))
        frame_standings(axes, episode, THEME)
        axes.tick_params(labelsize=8)
        axes.xaxis.label.set_fontsize(8)
        text(0.6, 0.495, standings_title(episode), size=9, c=THEME.dim)
        self._counts, self._curves = {}, {}
        for team, top in zip(episode.policies, (0.765, 0.635), strict=False):
            colour = THEME.teams[team]
            text(0.6, top, episode.policies[team], size=12, weight="bold", c=colour)
            self._counts[team] = text(0.6, top - 0.048, "", size=10)
            (curve,) = axes.step([], [], where="post", c=colour, lw=1.6, clip_on=False)
            self._curves[team] = curve
        return [self._clock, self._heading, *self._counts.values(), *self._curves.values()]

    def _move_vehicles(self, time: float, step: int) -> None:
        episode, places, colours = self._episode, self._places, self._colours
        times, following = episode.times, min(step + 1, len(episode.times) - 1)
        share = (time - times[step]) / (times[following] - times[step]) if following > step else 0
        now = places[step] + share * (places[following] - places[step])
        yaws = episode.states[[step, following], :, col.YAW]
        headings = 1j * np.exp(-1j * (yaws[0] + share * wrap_angle(yaws[1] - yaws[0])))
        playing = episode.play_statuses[step] == col.IN_PLAY
        darts = now[playing, None] + headings[playing, None] * self._dart
        self._vehicles.set(verts=_points(darts), facecolor=colours[playing])

        self._markers.set(**marker_circles(episode.markers[step], episode, THEME))

        first = np.searchsorted(times, times[step] - TRAIL)
        # One line for each team, which NaN breaks between its vehicles.
        trails = np.vstack((places[first : step + 1], now, now * np.nan)).T
        for team, line in self._trails.items():
            members = episode.scenario.members(team)
            line.set_data(_points(trails[members][playing[members]].ravel()).T)
        holders = playing & (episode.holding[step] != col.NOBODY) & playing[episode.holding[step]]
        holds = np.column_stack((now[holders], now[episode.holding[step, holders]]))
        self._holds.set(segments=_points(holds))

        (out,) = np.nonzero(~playing)
        ends = _points(places[self._last_steps[out], out])
        self._crosses.set(offsets=ends, color=colours[out] * (1, 1, 1, 0.7))
        ages = (time - times[self._last_steps[out]]) / FLASH
        fresh = ages < 1
        fading = colours[out[fresh]]
        fading[:, 3] = np.clip(1 - ages[fresh], 0, 1)
        sizes = ((8 + 26 * ages[fresh]) * crowding(episode)) ** 2
        self._rings.set(offsets=ends[fresh], sizes=sizes, edgecolor=fading)

    def _move_score(self, step: int) -> None:
        episode = self._episode
        over = step == len(episode.times) - 1
        self._heading.set_text(episode.outcome if over else f"Episode {episode.number}")
        self._clock.set_text(f"{episode.times[step]:.0f} s")
        for team in episode.policies:
            side, task = episode.scores[step].team(team), episode.task
            score = task.describe(task.headline, side.figures[task.headline])
            self._counts[team].set_text(f"{side.survivors} of {side.size} in play  ·  {score}")
            self._curves[team].set_data(
                episode.times[: step + 1], self._standings[team][: step + 1]
            )


def _points(places: np.ndarray) -> np.ndarray:
    return np.stack((places.real, places.imag), axis=-1)
