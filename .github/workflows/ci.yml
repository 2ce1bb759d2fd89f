name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The tests are written for Debian 12's Slurm, Docker and linters.
      image: debian:12
      # The lab makes namespaces, and a cgroup of its own below the machine's root.
      options: --privileged --cgroupns=host --init
    steps:
      - name: Install git
        run: apt-get update -qq && apt-get install -qq --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build the former release from the history.
          fetch-depth: 0
          persist-credentials: false
      - name: Test
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
