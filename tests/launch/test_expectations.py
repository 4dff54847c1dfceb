from types import SimpleNamespace

import pytest

from swarmtag.api.expectations import (
    OF_A_LIVE_RUN,
    OF_ANY_RUN,
    check_expectations,
    read_expectations,
)
from swarmtag_core.errors import CheckError, InputError
from swarmtag_core.game.declaration import TAG


def test_each_miss_is_named_and_no_hit():
    texts = ["red.tags>=11", " Red.Tags > 11 ", "failsafes==0", "blue.wins<=.25"]
    summary = {"red": {"tags": 11}, "blue": {"wins": 0.5}, "failsafes": 0}
    result = SimpleNamespace(as_dict=lambda: summary)
    with pytest.raises(CheckError) as miss:
        check_expectations(read_expectations(texts, TAG, OF_A_LIVE_RUN), result)
    assert str(miss.value).splitlines() == [
        "red.tags is 11, where > 11 was expected.",
        "blue.wins is 0.5, where <= 0.25 was expected.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red.tags", "Keep the quotes"),
        ("red.wins>=90%", "90% is 0.9"),
        ("red.tag>1", "'red.tags'"),
        ("dropped_agents<1", "no figure"),
    ],
)
def test_a_bad_threshold_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        read_expectations([text], TAG, OF_ANY_RUN)


@pytest.mark.parametrize(
    "command", [("eval", "--episodes", 1), ("match", "--speed", "max", "--headless")]
)
def test_a_miss_gives_status_1_and_still_the_result(cli, command):
    (cli.folder / "short.toml").write_text("[clock]\nduration = 1")
    run = (*command, "short.toml", "--teams", "1v1", "--json", "--expect", "red.survivors==1")
    missed = cli(*run, "--expect", "red.tags>=1", status=1)
    assert missed.json["red"]["tags"] == 0
    assert "red.tags is 0" in missed.stderr
    assert "red.survivors" not in missed.stderr
