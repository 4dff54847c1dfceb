from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ImageColor

import swarmtag
from swarmtag_core.errors import InputError
from swarmtag_ground.pictures import video
from swarmtag_ground.pictures.episode import read_episode
from swarmtag_ground.pictures.figure import make_figure
from swarmtag_models.compute import extras

# Blue tagged red after 1 s, and then red tagged blue after 11.2 s.
SAMPLE = Path(__file__).with_name("format-1-two-episodes.mcap")


def test_a_figure_shows_the_episode_that_the_page_gives_that_number(tmp_path):
    recording = swarmtag.load(SAMPLE)
    above, _, in_play = make_figure(read_episode(recording, 1)).axes
    red, blue = (line.get_xydata() for line in in_play.lines)
    assert (red[-1], blue[-2:]) == (
        pytest.approx([11.2, 1]),
        pytest.approx(np.array([[11, 1], [11.2, 0]])),
    )
    assert in_play.lines[0].get_label() == "Red: chaser, 1 of 1 left"
    last = [row for row in recording.table() if row["match_phase"] == "play"][-1]
    _, _, _, tagged, _ = above.collections
    assert tagged.get_offsets().tolist() == [pytest.approx([last["east"], last["north"]], abs=1e-4)]
    swarmtag.replay(SAMPLE, figure=tmp_path / "f.pdf")
    content = (tmp_path / "f.pdf").read_bytes()
    assert content.startswith(b"%PDF") and b"/Type3" not in content


@pytest.mark.parametrize(("name", "rate"), [("v.mp4", 20), ("v.gif", 10)])
def test_a_video_lasts_as_long_as_play_and_its_last_frame(tmp_path, monkeypatch, name, rate):
    monkeypatch.setattr(video, "LAST_FRAME", 0.29)
    swarmtag.replay(SAMPLE, video=tmp_path / name)
    with av.open(tmp_path / name) as file:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(0, 1.29, 1 / rate))

    def shows(pixels, team):
        arena = pixels[:, : len(pixels)].astype(int)
        return (abs(arena - ImageColor.getrgb(video.THEME.teams[team])).max(axis=-1) < 25).sum() > 9

    assert [shows(frames[0][1], team) for team in ("red", "blue")] == [True, True]
    assert [shows(frames[-1][1], team) for team in ("red", "blue")] == [False, True]


def test_what_cannot_be_drawn_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    for options, message in (
        ({"figure": tmp_path / "f.png", "episode": 2}, "no episode 2. Choose from: 0, 1"),
        ({"figure": tmp_path / "f.png", "episode": -1}, "episode"),
        ({"video": tmp_path / "v.avi"}, r"\.mp4 or \.gif"),
        ({"episode": 1}, "Add one of them"),
    ):
        with pytest.raises(InputError, match=message):
            swarmtag.replay(SAMPLE, csv=tmp_path / "r.csv", **options)
    monkeypatch.setattr(extras, "find_spec", lambda package: None)
    with pytest.raises(InputError, match="`video` extra"):
        swarmtag.replay(SAMPLE, video=tmp_path / "v.mp4")
    assert not list(tmp_path.iterdir())
