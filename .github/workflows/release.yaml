# A tag such as v1.2.3 makes a draft release. A run by hand builds and tests, and releases nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  executable:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x64, runner: ubuntu-24.04, file: sohara }
          - { name: linux-arm64, runner: ubuntu-24.04-arm, file: sohara }
          - { name: macos-x64, runner: macos-15-intel, file: sohara }
          - { name: macos-arm64, runner: macos-15, file: sohara }
          - { name: windows-x64, runner: windows-2025, file: sohara.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      FILE: ${{ matrix.file }}
      NAME: sohara-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - id: deno
        run: echo "version=$(jq -r .optionalDependencies.deno package.json)" >> "$GITHUB_OUTPUT"
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ steps.deno.outputs.version }}
      - run: deno task compile
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("dist/$FILE" --version)" = "sohara ${GITHUB_REF_NAME#v}"
      # Without CI set, tests of servers that the runner lacks are skipped. The job `ci` has run them on the bundle.
      - run: CI='' deno task test:e2e "dist/$FILE"
      - name: Archive
        run: |
          mkdir "$NAME" out
          cp "dist/$FILE" dist/NOTICES.txt LICENSE CHANGELOG.md "$NAME"
          if [[ $RUNNER_OS == Windows ]]; then 7z a "out/$NAME.zip" "$NAME"; else tar -czf "out/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: out/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [ci, executable]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: out
          merge-multiple: true
      - run: npm pack --pack-destination out
      - run: sha256sum sohara-* > SHA256SUMS
        working-directory: out
      - name: Draft the release, with the changelog's newest entry
        env:
          GH_TOKEN: ${{ github.token }}
        run: awk '/^## / { n++; next } n == 1' CHANGELOG.md | gh release create "$GITHUB_REF_NAME" --draft --notes-file - out/*
