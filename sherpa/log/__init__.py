"""The durable log: checksummed batches in segment files. It knows nothing of what they hold."""
