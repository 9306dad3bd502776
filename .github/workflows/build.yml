name: build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    # Ubuntu has Chromium only as a snap, and the sandbox's tests need namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup component add clippy rustfmt
      - run: .ci/run
      - run: cargo build --locked --release --features portable
      - run: tar -czf deskgate-linux.tar.gz README.md LICENSE-* docs -C target/release deskgate
      - uses: actions/upload-artifact@v4
        with:
          name: deskgate-linux
          path: deskgate-linux.tar.gz

  advisories:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: scripts/deny advisories

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: windows, binary: deskgate.exe}
          - {system: macos, binary: deskgate}
    runs-on: ${{ matrix.system }}-latest
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo build --locked --release
      # The other unit tests and the suite assume the paths and the desktop of Linux.
      - run: 'cargo test --locked --release --lib -- a11y:: desktop:: links:: picture:: policy::lexicon process::'
      - run: python tests/systems.py target/release/${{ matrix.binary }}
      - run: tar -czf deskgate-${{ matrix.system }}.tar.gz README.md LICENSE-* docs -C target/release ${{ matrix.binary }}
      - uses: actions/upload-artifact@v4
        with:
          name: deskgate-${{ matrix.system }}
          path: deskgate-${{ matrix.system }}.tar.gz
