name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line endings, which fixtures depend on
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: "22"
      - name: Install
        run: |
          python -m pip install -c .ci/constraints.txt -e '.[dev]'
          cd tests/node
          npm install --no-package-lock --ignore-scripts --no-audit --no-fund
      - name: Demo
        run: toolcrib demo
      # With CI set, a missing database, browser or proxy is a failure. Only .ci/run installs them all.
      - name: Test
        run: env -u CI python -m pytest -n auto --dist worksteal -m "not slow"

  everything:
    runs-on: ubuntu-latest
    # .ci/run is written for Debian, whose Chromium and Python it uses.
    container: node:22-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
