# Save as .github/workflows/downwind.yml. Replace YOUR-ORG with the owner of your copy of downwind.
name: downwind
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
  merge_group:
  schedule: # clears the findings of requests that were closed with a conflict
    - cron: "43 4 * * *"
permissions:
  contents: read
  pull-requests: write
concurrency: downwind-${{ github.event.pull_request.number || github.ref }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: YOUR-ORG/downwind@v0.2.0
        with:
          write: true
        env:
          # Both are secrets so that a fork, which is given neither, is reviewed without DataHub.
          DATAHUB_GMS_URL: ${{ secrets.DATAHUB_GMS_URL }}
          DATAHUB_GMS_TOKEN: ${{ secrets.DATAHUB_GMS_TOKEN }}
