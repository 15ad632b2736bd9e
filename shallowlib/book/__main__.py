from ..cli.book import author

if __name__ == "__main__":
    raise SystemExit(author())
