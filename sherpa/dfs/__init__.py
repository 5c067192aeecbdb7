"""A block-replicated file system that speaks WebHDFS. docs/dfs.md is its manual."""
