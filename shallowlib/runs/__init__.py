"""Private: run records, and the ways to make, find and check them."""
