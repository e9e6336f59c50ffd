# Save as .github/workflows/downwind-nightly.yml. Replace YOUR-ORG with the owner of your copy of downwind.
name: downwind nightly
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: downwind-nightly
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        check: [freshness, drift]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # drift reads the history
      - uses: YOUR-ORG/downwind@v0.2.0
        with:
          check: ${{ matrix.check }}
          extras: datahub,postgres
          write: true
          notify: true
        env:
          DATAHUB_GMS_URL: ${{ secrets.DATAHUB_GMS_URL }}
          DATAHUB_GMS_TOKEN: ${{ secrets.DATAHUB_GMS_TOKEN }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
          # In downwind.toml, under [warehouses]: postgres = "${WAREHOUSE_URL}"
          WAREHOUSE_URL: ${{ secrets.WAREHOUSE_URL }}
