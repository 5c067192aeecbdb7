"""A region's archive: its units' logs, and snapshots of its tables, in the DFS or at another URL.

Any moment is a snapshot that had ended by then, and the changes from that snapshot's start. A log
entry holds the whole record after it, so it does not matter how many of them the snapshot saw.
"""
