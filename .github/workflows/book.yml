# Tests the library and the book, and publishes the book from main.
# To publish, set the repository's Pages source to "GitHub Actions".
name: book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest # has Google Chrome, which the browser tests use
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - name: Install with PyTorch's CPU build, where make would fetch gigabytes for CUDA
        run: |
          python -m pip install uv
          uv venv --seed .venv
          uv pip install --torch-backend=cpu -r requirements.txt
      - run: google-chrome --version # or those tests would skip unnoticed
      - run: make test
      - run: make book
      - uses: actions/upload-pages-artifact@v5
        with: {path: _build/html}

  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11", cache: pip}
      - run: python -m pip install ".[book]"
      - run: shallowlib train lenet3 --d 6 --schedule smoke --data shapes --device cpu
      - run: shallowlib claims
      - run: shallowlib book --runs runs

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    permissions: {pages: write, id-token: write}
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
