"""Who runs it: coordinator, populations and shards."""
