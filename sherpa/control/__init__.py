"""The controller: a region's tables, units and shard map. It is off the data path."""
