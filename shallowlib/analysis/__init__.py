"""Private: the method on someone else's model, and the questions that one can ask of any measured layer."""
