package golang_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/testenv"
)

func goOnly(opts gates.Options) *gates.Runner { return gates.New(opts, []lang.Language{golang.New()}) }

func layeredModule() gatetest.Files {
	return gatetest.Files{
		"svc/go.mod":              "module example.com/shop\n\ngo 1.22\n",
		"svc/cmd/flags/flags.go":  "package flags\n",
		"svc/internal/old/old.go": "package old\n\nimport _ \"example.com/shop/cmd/flags\"\n",
		"svc/shop_test.go":        "package shop\n\nimport \"testing\"\n\nfunc TestShop(t *testing.T) {}\n",
	}
}

func TestTheStarterSettingsBlockOnlyNewLayerViolations(t *testing.T) {
	t.Parallel()
	linter := testenv.Need(t, testenv.ToolsDir("scanners/go/golangci-lint"))
	files := layeredModule()
	files["svc/.golangci.yml"] = gatetest.Starters(t, goOnly, files)["svc/.golangci.yml"] + "issues: {new: true, max-same-issues: 1}\n"
	run := gatetest.NewRun(t, goOnly, files)
	run.AddPrograms(gatetest.Files{"golangci-lint": fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", linter)})
	said := run.Judge(gatetest.Files{"svc/internal/old/old.go": "// Package old is old.\n" + files["svc/internal/old/old.go"]})
	require.Contains(t, said, gatetest.Green)
	require.Contains(t, said, "Left out, as the base has them too: 1 finding.")
	said = run.Judge(gatetest.Files{"svc/internal/old/new.go": files["svc/internal/old/old.go"]})
	require.Contains(t, said, "blocker depguard: svc/internal/old/new.go:3")
}

func TestAConfiguredLinterIsRequired(t *testing.T) {
	t.Parallel()
	files := layeredModule()
	files[".golangci.yml"] = "version: \"2\"\n"
	run := gatetest.NewRun(t, goOnly, files)
	run.OnlyPrograms("go")
	require.Contains(t, run.Judge(gatetest.Files{"a.txt": ""}), "the gate go-lint cannot run: golangci-lint is not on PATH; install it: go install")
	require.Contains(t, run.Judge(gatetest.Files{"a.txt": ""}), "gates: {skip: [go-lint]}")

	run = gatetest.NewRun(t, goOnly, files)
	run.OnlyPrograms("go", "sh")
	run.Settings.Skip = []string{"go-lint"}
	require.Regexp(t, `(?s)^`+gatetest.Green+`.*go-lint: not-run it is named in gates.skip`, run.Judge(gatetest.Files{"a.txt": ""}))
}

// The real govulncheck reads a database on disk, with one made-up flaw in a made-up module.
func TestAudit(t *testing.T) {
	t.Parallel()
	checker := testenv.Need(t, testenv.ToolsDir("scanners/go/govulncheck"))
	db := t.TempDir()
	gatetest.Write(t, db, gatetest.Files{
		"index/db.json":      `{"modified": "2024-01-01T00:00:00Z"}`,
		"index/modules.json": `[{"path": "example.com/lib", "vulns": [{"id": "GO-0000-0001", "modified": "2024-01-01T00:00:00Z"}]}]`,
		"ID/GO-0000-0001.json": `{"id": "GO-0000-0001", "summary": "Made up", "database_specific": {}, "affected": [{"package": {"name": "example.com/lib", "ecosystem": "Go"},
			"ranges": [{"type": "SEMVER", "events": [{"introduced": "1.1.0"}]}], "ecosystem_specific": {"imports": [{"path": "example.com/lib", "symbols": ["Do"]}]}}]}`,
	})
	module := func(version string) gatetest.Files {
		return gatetest.Files{
			"go.mod":                        "module example.com/shop\n\ngo 1.22\n\nrequire example.com/lib " + version + "\n",
			"vendor/modules.txt":            "# example.com/lib " + version + "\n## explicit; go 1.22\nexample.com/lib\n",
			"vendor/example.com/lib/lib.go": "package lib\n\nfunc Do() {}\n",
			"shop.go":                       "package shop\n\nimport \"example.com/lib\"\n\nfunc Buy() { lib.Do() }\n",
			"shop_test.go":                  layeredModule()["svc/shop_test.go"],
		}
	}
	judge := func(db, from, to string) string {
		run := gatetest.NewRun(t, goOnly, module(from))
		run.AddPrograms(gatetest.Files{"govulncheck": fmt.Sprintf("#!/bin/sh\nexec %q -db %q \"$@\"\n", checker, "file://"+db)})
		return run.Judge(module(to))
	}
	require.Contains(t, judge(db, "v1.0.0", "v1.1.0"), "blocker GO-0000-0001")
	require.Contains(t, judge(db, "v1.1.0", "v1.2.0"), "go-audit: passed  Left out, as the base has them too: 1.")
	require.Regexp(t, `(?s)^`+gatetest.Green+`.*go-audit: not-run govulncheck exited`, judge(filepath.Join(db, "unreachable"), "v1.0.0", "v1.1.0"))
}
