"""Sending each request to the unit that owns its keys. It runs inside every unit, or alone."""
