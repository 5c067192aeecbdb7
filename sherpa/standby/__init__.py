"""Keeping a log on several machines: a primary, its standbys, and the change from one to another.

It serves storage units and the namenode alike, and knows nothing of what their logs hold.
"""
