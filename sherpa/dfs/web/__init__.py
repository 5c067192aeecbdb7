"""WebHDFS, as far as the namenode and the datanodes have it in common."""
