version: "2"
run:
  timeout: 40m
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Errors are read by people, and some end with a sentence that gives the cure.
      checks: [all, -ST1005, -QF1008]
    depguard:
      rules:
        one-server:
          files: ["!**/internal/engine/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/engine links the server}
            - {pkg: github.com/temporalio/ui-server, desc: only internal/engine links the server}
        engine-only-in-main:
          files: ["!**/cmd/dualring/**", "!**/internal/engine/**"]
          deny:
            - {pkg: github.com/dualring/dualring/internal/engine, desc: linking the server takes ten seconds; use cluster.Engine}
        engine-stands-alone:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/dualring/dualring, desc: the engine imports nothing of ours}
        pure:
          files:
            - "**/internal/{loop,blueprint,eval,finding,markdown,maturity,plan,plural,rehearsal,spend,stats,tree}/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: pure packages do no I/O}
            - {pkg: net, desc: pure packages do no I/O}
            - {pkg: math/rand$, desc: pure packages draw no unseeded randomness}
            - {pkg: crypto/rand, desc: pure packages draw no randomness}
            - {pkg: go.temporal.io, desc: pure packages know nothing of Temporal}
            - {pkg: github.com/dualring/dualring/internal/proc, desc: pure packages start nothing}
            - {pkg: github.com/dualring/dualring/internal/record, desc: pure packages store nothing}
        gates:
          files: ["**/gates/*.go", "**/gates/*/*.go", "!$test"]
          deny:
            - {pkg: go.temporal.io/sdk/workflow, desc: gates also run without Temporal}
        upward:
          files: ["**/internal/**", "**/config/*.go", "**/activities/*.go", "!$test"]
          deny:
            - {pkg: github.com/dualring/dualring/starter, desc: nothing but main imports the command line}
            - {pkg: github.com/dualring/dualring/worker, desc: only the command line starts workers}
            - {pkg: github.com/dualring/dualring/workflows, desc: workflows call activities and never the reverse}
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          deny:
            - {pkg: os, desc: workflows touch the world only through activities}
            - {pkg: github.com/dualring/dualring/internal/workspace, desc: workflows touch the world only through activities}
            - {pkg: github.com/dualring/dualring/internal/agent, desc: workflows touch the world only through activities}
