"""The `sherpa` command, and the supervisor behind `sherpa up`."""
