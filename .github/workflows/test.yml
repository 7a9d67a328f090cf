name: Test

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
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: sandbox, python: "3.11", options: ""}
          - {name: kind, python: "3.13", options: --cluster=kind}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/planner
          key: ${{ matrix.name }}-${{ hashFiles('planner/sandbox/programs.py', 'tests/support/tools.py') }}
      - run: make test
        env:
          PYTEST_ARGS: ${{ matrix.options }}
