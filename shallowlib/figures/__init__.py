"""Private: every picture of the book, and the filter explorer."""
