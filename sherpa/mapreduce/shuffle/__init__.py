"""Getting every pair to its reducer, in order of key, within a limit on memory."""
