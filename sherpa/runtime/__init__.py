"""The disk, threads and timers, behind interfaces that a simulation can replace."""
