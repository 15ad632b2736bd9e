"""Private: what the notebooks show things with, and how they become a book."""
