name: DataHub

# The demo and the contract tests on real servers. A quickstart takes minutes, so this is not run on every push.
on:
  workflow_dispatch:
  schedule:
    - cron: "17 4 * * 1"
  pull_request:
    paths:
      - .ci/demo-live
      - .github/workflows/datahub.yml
      - src/downwind/catalog/datahub/**
      - src/downwind/publish/writeback/**
      - tests/catalog/test_contract.py

permissions:
  contents: read

jobs:
  live:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # One without incidents on models, and the one that `datahub docker quickstart` chooses.
        version: [v1.5.0.6, default]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make demo-live
        env:
          DOWNWIND_TEST_VERSION: ${{ matrix.version }}
      - name: Show the server's log
        if: failure()
        run: docker ps --all --quiet --filter name=gms | xargs --no-run-if-empty --max-args 1 docker logs --tail 300
