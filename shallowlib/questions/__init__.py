"""Only the command ``python -m shallowlib.questions``, whose experiments are in ``book/readouts.py``."""
