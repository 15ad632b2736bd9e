"""Private: the measurements behind the chapters on what the paper leaves open."""
