"""For those who write the book: ``python -m shallowlib.book refresh|preview [NAME ...]``."""

import argparse
import sys
import time

from . import build, notebooks


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m shallowlib.book")
    parser.add_argument(
        "job", choices=["refresh", "preview"], help="execute and store, or render what is stored"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="part of a page's name (default: all pages)")
    parser.add_argument("--out", default="_build/preview", metavar="DIR", help="where a preview goes")
    args = parser.parse_intermixed_args()
    if args.job == "preview":
        print(build.build(args.out, execute=False, only=args.names))
        return
    for source in notebooks.sources(*args.names):
        started = time.perf_counter()
        notebooks.refresh(source)
        size = source.with_suffix(".ipynb").stat().st_size
        print(f"{source.stem}: {time.perf_counter() - started:.0f} s, {size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (ValueError, LookupError, OSError) as error:
        sys.exit(str(error))
