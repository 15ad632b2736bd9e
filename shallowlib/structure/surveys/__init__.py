"""Private: the slow passes over real data, which leave small summaries for the chapters to read."""
