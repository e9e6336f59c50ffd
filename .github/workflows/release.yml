name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/release "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: downwind-${{ github.ref_name }}
          path: dist/
          if-no-files-found: error
