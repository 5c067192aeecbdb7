"""The catalog kept in etcd, for a region with several controllers."""
