# Holds every pull request, whoever or whatever wrote it, to dualring's gates. Save it under .github/workflows/,
# and set the variable DUALRING_ARCHIVE to where you keep the Linux archive that `make dist` builds.
name: dualring check
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - name: Install dualring
        run: curl -fsSL "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP" dualring
        env:
          ARCHIVE: ${{ vars.DUALRING_ARCHIVE }}
      - name: Check
        run: '"$RUNNER_TEMP/dualring" check --base "origin/$GITHUB_BASE_REF" --sarif "$RUNNER_TEMP/dualring.sarif"'
      - uses: github/codeql-action/upload-sarif@v3
        if: always()
        with:
          sarif_file: ${{ runner.temp }}/dualring.sarif
