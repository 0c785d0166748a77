from followspot.server.inbox import Inbox
from followspot.server.messages import Picture
from followspot.server.wire import AddTargetCommand
from tests.server.talk import add_target

BOX = AddTargetCommand(**add_target())


def filled(*contents, live):
    inbox = Inbox(live)
    for content in contents:
        inbox.put(Picture.of(content, None, None) if isinstance(content, bytes) else content)
    return inbox


def turn(inbox):
    return [getattr(message, "data", message) for message in inbox.take()]


def test_lossless_takes_one_frame_a_turn_and_fills_up():
    inbox = filled(b"a", BOX, b"b", b"c", live=False)
    assert inbox.full
    assert turn(inbox) == [b"a"]
    assert not inbox.full
    assert [turn(inbox), turn(inbox), turn(inbox)] == [[BOX, b"b"], [b"c"], []]


def test_live_keeps_only_the_newest_frames_bytes():
    inbox = filled(b"a", b"b", b"c", b"d", live=True)
    assert not inbox.full
    assert turn(inbox) == [None, None, None, b"d"]


def test_live_never_drops_a_frame_that_has_been_taken():
    inbox = filled(b"a", live=True)
    [taken] = inbox.take()
    inbox.put(Picture.of(b"b", None, None))
    assert taken.data == b"a"


def test_live_keeps_the_frame_that_a_box_was_drawn_on():
    inbox = filled(b"a", BOX, b"b", b"c", b"d", live=True)
    assert [turn(inbox), turn(inbox)] == [[None, BOX, b"b"], [None, b"d"]]


def test_live_stays_fresh_when_every_frame_has_a_box():
    inbox = filled(BOX, b"a", BOX, b"b", BOX, b"c", live=True)
    assert [turn(inbox), turn(inbox)] == [[BOX, b"a"], [BOX, None, BOX, b"c"]]


def test_a_flood_of_commands_or_drops_fills_it():
    assert filled(*[BOX] * 1024, live=True).full
    assert filled(*[b"a"] * 1024, live=True).full
