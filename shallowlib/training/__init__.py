"""Private: recipes, the step, the loop, probes and checkpoints."""
