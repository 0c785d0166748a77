import itertools

from followspot import Session
from followspot.cascade.fixtures import Fixtures
from followspot.geometry import Region
from followspot.offline.sources import open_source
from tests.footage import DATA, needs_data

SHELF = Region(280.0, 60.0, 70.0, 70.0)


def known_shelf():
    fixtures = Fixtures()
    fixtures.add(SHELF, 0.5)
    return fixtures


def test_a_lucky_sighting_is_put_down_to_the_fixture():
    fixtures = known_shelf()
    assert all(fixtures.accounts_for(SHELF, strength) for strength in [0.4, 0.6, 0.5, 1.2] * 20)


def test_a_face_beside_a_fixture_is_not():
    assert not known_shelf().accounts_for(SHELF.moved(40, 0, 0), 1.0)


def test_a_face_in_a_fixtures_place_soon_is_not():
    fixtures = known_shelf()
    assert [fixtures.accounts_for(SHELF, 1.3) for _ in range(3)] == [True, True, False]


def test_the_oldest_fixture_makes_room():
    fixtures = known_shelf()
    places = [SHELF.moved(100 * step, 0, 0) for step in range(1, len(fixtures.rows) + 1)]
    for place in places:
        fixtures.add(place, 0.5)
    assert all(fixtures.accounts_for(place, 0.5) for place in places)
    assert not fixtures.accounts_for(SHELF, 0.5)


@needs_data
def test_a_real_shelf_behind_a_face_starts_no_target():
    session, frames = Session(), itertools.islice(open_source(DATA / "faces" / "FaceOcc2").frames(), 240)
    assert {target.id for frame in frames for target in session.process(frame.pixels()).targets} == {1}
