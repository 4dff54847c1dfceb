from .interruptions import DISK, KINDS, suffer


def test_a_board_starts_a_whole_model_after_any_interruption(isolation, new_lab):
    outcomes = suffer(new_lab, new_lab.add(disk=DISK), count=3)
    assert {kind for kind, _, _ in outcomes} == set(KINDS)
    new_lab.cli("flash", "chaser")
