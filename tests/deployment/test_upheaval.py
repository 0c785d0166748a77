import pytest

from followspot import Box, Session, SessionConfig
from tests.deployment import upheaval
from tests.deployment.stack import KEY, needs
from tests.server.talk import box, frame, untimed

pytestmark = needs("valkey-server", "haproxy")


@pytest.fixture(scope="module")
def story():
    return upheaval.play()


def test_no_call_gets_a_404(story):
    assert story.statuses[200] > 100
    assert set(story.statuses) <= {200, 502}  # 502: in the killed replica's hands


def test_no_session_has_two_owners(story):
    assert [sum(step.sessions_held) for step in story.steps] == [upheaval.STREAMS] * 5
    assert len(set(story.claims)) == len(story.claims) > 0


def test_the_replicas_share_the_streams(story):
    assert min(story.steps[0].sessions_held) > 0


def test_every_stream_goes_on_with_every_frame_and_its_id(story):
    for results in story.results:
        assert [result.frame for result in results] == list(range(len(results)))
        assert {tuple(target.id for target in result.targets) for result in results} == {(1,)}
        assert results[-1].targets[0].state == "tracking"


def test_through_a_clean_stop_results_are_those_of_an_undisturbed_run(story):
    [counts] = [step.frames_answered for step in story.steps if step.name == "stop one"]
    session = Session(SessionConfig(**upheaval.SETTINGS))
    session.add_target(Box(**box()))
    expected = [untimed(session.process(frame(step)).model_dump()) for step in range(max(counts))]
    for results, count in zip(story.results, counts, strict=True):
        assert [untimed(result.model_dump()) for result in results[:count]] == expected[:count]


def test_haproxy_logs_no_secret(story):
    assert story.haproxy_log
    assert KEY not in story.haproxy_log
