"""Private: field matrices, their clusters, and statistics over a layer."""
