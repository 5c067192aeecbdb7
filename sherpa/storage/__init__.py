"""A storage unit: one log, an overlay of what it has committed lately, and an LMDB checkpoint."""
