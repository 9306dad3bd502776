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
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  advisories:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: scripts/deny advisories

  packages:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python scripts/package build
      - if: matrix.system == 'ubuntu-latest'
        run: python scripts/package common
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.system }}
          path: target/dist
      - if: runner.os != 'Linux'
        name: Try it on this system's real desktop
        run: |
          pip install target/dist/*.whl
          # The other unit tests and the suite assume the paths and the desktop of Linux.
          cargo test --locked --lib -- a11y:: desktop:: links:: picture:: policy::lexicon process::
          python tests/systems.py "$(python -c 'import shutil; print(shutil.which("deskgate"))')"
          deskgate selftest

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [linux, advisories, packages]
    # One that fails can be run again by itself.
    strategy:
      fail-fast: false
      matrix:
        to: [crates, pypi, npm, release, registry]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - run: grep --quiet --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          registry-url: https://registry.npmjs.org
      - if: matrix.to == 'crates'
        run: cargo publish --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
      - run: mkdir target/wheels && cp target/dist/*.whl target/wheels
      - if: matrix.to == 'pypi'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: target/wheels
          skip-existing: true
      # The package that depends on the others goes last.
      - if: matrix.to == 'npm'
        run: |
          for package in ./target/dist/deskgate-[a-z]*.tgz ./target/dist/deskgate-[0-9]*.tgz; do
            name=$(basename "$package" "-${GITHUB_REF_NAME#v}.tgz")
            [ -n "$(npm view "$name@${GITHUB_REF_NAME#v}" version)" ] || npm publish --provenance --access public "$package"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
      - if: matrix.to == 'release'
        run: gh release create "$GITHUB_REF_NAME" --generate-notes target/dist/*
      # The MCP registry looks the package up on npm.
      - if: matrix.to == 'registry'
        timeout-minutes: 45
        working-directory: target/dist
        run: |
          until curl --silent --fail --output /dev/null "https://registry.npmjs.org/deskgate/${GITHUB_REF_NAME#v}"; do sleep 30; done
          gh release download --repo modelcontextprotocol/registry --pattern mcp-publisher_linux_amd64.tar.gz --output - | tar -xz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish
