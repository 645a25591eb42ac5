name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # A newer Clippy brings new warnings, which fail the tests.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os == 'macOS'
        run: |
          brew install tmux
          npm test

  # Quicker than the job on macOS, and it needs none: the code for it is type-checked and linted, not linked.
  lint-macos:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy --target aarch64-apple-darwin
      - run: cargo clippy --workspace --all-targets --locked --target aarch64-apple-darwin -- -D warnings
        env:
          # Skips compiling SQLite's C.
          CC_aarch64_apple_darwin: "true"
          AR_aarch64_apple_darwin: "true"

  pack:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: macos-15, platform: darwin-arm64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: npm pack
      - name: Install the tarball, run the executable and load the addon
        run: |
          npm install -g ./pi-tmux-agents-*.tgz
          pi-tmux-agents --version
          node "$(npm root -g)/pi-tmux-agents/npm/index.js"
      - uses: actions/upload-artifact@v4
        with:
          name: pi-tmux-agents-${{ matrix.platform }}
          path: pi-tmux-agents-*.tgz
          if-no-files-found: error
          retention-days: 7
