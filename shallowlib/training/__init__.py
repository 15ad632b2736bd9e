"""Private: the recipes, the step, the loop, the probes, and the pass that measures a layer."""
