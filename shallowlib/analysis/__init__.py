"""Private: the method on someone else's model, behind ``analyze`` and ``load_analysis``."""
