# Holds every pull request, whoever or whatever wrote it, to dualring's gates. Save it under .github/workflows/,
# and set the variable DUALRING_ARCHIVE to where you keep the Linux archive that `make dist` builds.
name: dualring check
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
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
        run: '"$RUNNER_TEMP/dualring" check --base "origin/$GITHUB_BASE_REF" --sarif "$RUNNER_TEMP/dualring.sarif" ${ALLOW:+--allow "$ALLOW"}'
        env:
          # Only people with triage access can set a label. It counts for the commit that it was set on: after a push, set it again.
          ALLOW: ${{ github.event.action == 'labeled' && github.event.label.name == 'test changes approved' && '**' || '' }}
      - uses: github/codeql-action/upload-sarif@v3
        if: always()
        with:
          sarif_file: ${{ runner.temp }}/dualring.sarif
