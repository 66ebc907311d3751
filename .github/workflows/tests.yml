name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        session:
          - pythons-3.11
          - pythons-3.12
          - pythons-3.13
          - lint docs
          - oldest newest
          - slow
          - float64
          - devices hosts
          - alone
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.12
            3.11
      - run: pip install "nox[uv]"
      - run: nox --error-on-missing-interpreters -s ${{ matrix.session }}
