// Package golang is the gates' language for Go.
package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Go implements lang.Language and all of its optional interfaces but Installer: the go command fetches
// what it needs.
type Go struct {
	// BuildPerMutant makes mutation build once for each mutant, as other tools do. It is there to compare with.
	BuildPerMutant bool

	mu sync.Mutex
	// toolchain is read once, before any agent has run.
	toolchain *toolchain
	// modules keeps the last index of each project.
	modules map[string]*module
}

var _ interface {
	lang.Language
	lang.Splitter
	lang.Formatter
	lang.EditChecker
	lang.Outliner
	lang.Refitter
	lang.Scanner
	lang.Mutator
} = (*Go)(nil)

// New returns the language, for one runner.
func New() *Go { return &Go{modules: map[string]*module{}} }

// Name implements lang.Language.
func (*Go) Name() string { return "go" }

var (
	helperFolder = regexp.MustCompile(`(^|/)(test(ing)?_?(utils?|helpers?|support|env|kit|lib|fixtures?))/|^(tests?|e2e)/`)
	lintSettings = regexp.MustCompile(`^(\.golangci\.(ya?ml|toml|json)|staticcheck\.conf)$`)
)

// Role implements lang.Language.
func (*Go) Role(file string) lang.Role {
	name := path.Base(file)
	switch {
	case slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, name):
		return lang.Manifest
	case vendored(file) && (path.Ext(name) == ".go" || name == "modules.txt"):
		return lang.Manifest
	case lintSettings.MatchString(name):
		return lang.Settings
	case path.Ext(name) != ".go":
		return lang.Unclaimed
	case isTestFile(name) || helperFolder.MatchString(file):
		return lang.TestCode
	}
	return lang.Product
}

func isTestFile(file string) bool { return strings.HasSuffix(file, "_test.go") }

func vendored(file string) bool { return strings.Contains("/"+file, "/vendor/") }

// ignored reports whether the go command leaves a file's folder out of "./...".
func ignored(file string) bool {
	dir := path.Dir(file)
	return dir != "." && slices.ContainsFunc(strings.Split(dir, "/"), func(folder string) bool {
		return folder[0] == '.' || folder[0] == '_' || folder == "testdata" || folder == "vendor" || folder == "node_modules"
	})
}

// Projects implements lang.Language.
func (*Go) Projects(_ context.Context, snapshot *lang.Snapshot) ([]string, error) {
	var dirs []string
	for _, file := range snapshot.Named("go.mod") {
		if !ignored(file) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return dirs, nil
}

// Checks implements lang.Language.
func (g *Go) Checks(job lang.Job) []lang.Check {
	return []lang.Check{
		{Name: "go-format", Tier: finding.TierFast, Required: true, Run: g.checkFormat},
		{Name: "go-build", Tier: finding.TierBuild, Required: true, BesideTests: true, Run: g.build},
		{Name: "go-vet", Tier: finding.TierBuild, Required: true, BesideTests: true, Run: g.vet},
		g.lintCheck(job), g.auditCheck(),
	}
}

// Version implements lang.Language.
func (g *Go) Version(ctx context.Context, job lang.Job) (string, error) {
	tools, err := g.tools(ctx, job)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(*tools, golangci.Identity(job)), selfContained(ctx, job)
}

// toolchain is what `go env` says.
type toolchain struct {
	Version string `json:"GOVERSION"`
	OS      string `json:"GOOS"`
	Arch    string `json:"GOARCH"`
	Cgo     string `json:"CGO_ENABLED"`
	Flags   string `json:"GOFLAGS"`
}

// harmlessFlag matches the flags in GOFLAGS that can neither choose tests nor replace code.
var harmlessFlag = regexp.MustCompile(`^--?((tags|p|race|trimpath|modcacherw)(=.*)?|mod=(vendor|readonly))$`)

func (g *Go) tools(ctx context.Context, job lang.Job) (*toolchain, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.toolchain != nil {
		return g.toolchain, nil
	}
	var answer bytes.Buffer
	out, err := job.Run(ctx, lang.Command{
		Argv: []string{"go", "env", "-json", "GOVERSION", "GOOS", "GOARCH", "CGO_ENABLED", "GOFLAGS"},
		// With modules off, neither a broken go.mod nor its choice of toolchain gets in the way.
		Dir: job.Root, Env: []string{"GO111MODULE=off"}, Stdout: &answer, Unlogged: true,
	})
	if err != nil {
		return nil, err
	}
	var tools toolchain
	if out.ExitCode != 0 || json.Unmarshal(answer.Bytes(), &tools) != nil {
		return nil, &lang.Unavailable{Reason: "`go env` failed; repair the Go installation: " + lang.UsefulEnd(out.Tail)}
	}
	// An empty GOFLAGS would let the go env file speak, which an agent may have written since.
	flags := slices.DeleteFunc(strings.Fields(tools.Flags), func(flag string) bool { return !harmlessFlag.MatchString(flag) })
	tools.Flags = strings.Join(append(flags, "-buildvcs=false"), " ")
	g.toolchain = &tools
	return g.toolchain, nil
}

// workspace is the go.work of the tree that uses the job's module, or "".
func workspace(ctx context.Context, job lang.Job) (string, error) {
	for dir := range lang.Ancestors(path.Join(job.Project, "go.mod")) {
		file := path.Join(dir, "go.work")
		if !job.Diff.To.Has(file) {
			continue
		}
		content, err := job.Diff.To.Read(ctx, file)
		if err != nil {
			return "", err
		}
		work, parseErr := modfile.ParseWork(file, content, nil)
		// The go command says best what is wrong with a file that does not parse.
		if parseErr != nil || slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(dir, use.Path) == job.Project }) {
			return file, nil
		}
		break
	}
	return "", nil
}
