"""Private: what the notebooks show things with, and how they become a book."""

# jsonschema, under nbformat, spends seconds on importing this if it can. We validate no IRI, so our processes hide it.
SLOW_IMPORT = "rfc3987_syntax"
