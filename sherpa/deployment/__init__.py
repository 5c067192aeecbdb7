"""The file that describes a deployment on many machines, and what it tells each process."""
