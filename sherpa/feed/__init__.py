"""The feed: a region's changes, read from its units' logs, in order for each key."""
