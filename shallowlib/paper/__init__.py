"""Private: the published values, the fits and the claims."""
