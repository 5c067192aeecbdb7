"""Each job, as each system's users would write it."""
