# This workflow passes actionlint, but has not yet run on GitHub.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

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
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: python tasks.py demo
      - run: python tasks.py test

  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { task: lint, python: "3.11" }
          - { task: wheel, python: "3.11" }
          - { task: oldest, python: "3.11" }
          - { task: newest, python: "3.15" }
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python tasks.py ${{ matrix.task }}
