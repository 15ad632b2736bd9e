"""The command ``python -m shallowlib.questions``."""

from .cli.questions import main

if __name__ == "__main__":
    raise SystemExit(main())
