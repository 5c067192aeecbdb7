"""The measured systems: how each is started, loaded and driven."""
