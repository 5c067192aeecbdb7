"""The namenode: the namespace, who writes what, and where each block is and should be."""
