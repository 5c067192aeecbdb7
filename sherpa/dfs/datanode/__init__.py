"""A datanode: it keeps replicas, and carries files' bytes between clients and its peers."""
