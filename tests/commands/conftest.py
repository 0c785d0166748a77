from tests.videos import followspot  # noqa: F401
