from followspot.offline.recipe import Recipe


def test_a_tasks_defaults_yield_only_to_the_very_settings_that_the_user_gave():
    given = Recipe.read(["min_size=30", "finder.sweep_seconds=0.1"])
    config = given.preferring(min_size=16, fps=5, finder={"sweep_seconds": 1, "change_threshold": 3}).config
    assert (config.min_size, config.fps) == (30, 5)
    assert (config.finder.sweep_seconds, config.finder.change_threshold) == (0.1, 3)
