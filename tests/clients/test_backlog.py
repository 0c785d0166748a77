import pytest

from followspot_client.backlog import Message, Numbering


@pytest.mark.parametrize(
    ("numbers", "described"),
    [
        ([5, 6, 7], [5]),
        ([5, None, 6], [5, None]),
        ([5, 7, 8], [5, 7]),
        ([3, 4, 5, 6], [3, 4, 5]),
    ],
    ids=["in a row", "round a command", "after a gap", "sent again"],
)
def test_a_frame_is_described_unless_the_server_would_give_it_that_number(numbers, described):
    numbering = Numbering(next_frame=5)
    assert [number for number in numbers if numbering.needs_text(Message("", None, number))] == described


def test_a_frame_with_a_timestamp_is_always_described():
    numbering = Numbering(next_frame=0)
    assert all(numbering.needs_text(Message("", None, number, timed=True)) for number in range(3))
