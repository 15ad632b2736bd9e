"""Private: the figures and tables of the structure chapters."""
