name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: envs/requirements*.txt
      - name: Install SLURM
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge iproute2
      - run: make test
