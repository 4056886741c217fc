// Package rust is the gates' language for Rust, through Cargo.
package rust

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// Rust implements lang.Language. It needs no set-up: Cargo fetches what it needs.
type Rust struct{}

var _ interface {
	lang.Language
	lang.Narrower
	lang.Formatter
	lang.Outliner
	lang.Refitter
	lang.Embedder
	lang.Mutator
	lang.Surveyor
} = Rust{}

var (
	cargo   = tool.Program{Name: "cargo", Install: "rustup default stable"}
	rustfmt = tool.Program{Name: "rustfmt", Install: "rustup component add rustfmt"}
	clippy  = tool.Program{Name: "cargo-clippy", Install: "rustup component add clippy"}
	llvmCov = tool.Program{Name: "cargo-llvm-cov", Install: "cargo install --locked cargo-llvm-cov && rustup component add llvm-tools"}
	auditor = tool.Program{Name: "cargo-audit", Install: "cargo install --locked cargo-audit"}
	mutants = tool.Program{Name: "cargo-mutants", Install: "cargo install --locked cargo-mutants"}
)

// Name implements lang.Language.
func (Rust) Name() string { return "rust" }

var settingsFile = regexp.MustCompile(`(^|/)(\.?(rustfmt|clippy)\.toml|\.cargo/(config(\.toml)?|audit\.toml|mutants\.toml))$`)

// Role implements lang.Language. Tests under src are part of the crate, and so are frozen as Embedder has it.
func (Rust) Role(file string) lang.Role {
	folders := strings.Split(path.Dir(file), "/")
	switch name := path.Base(file); {
	case name == "Cargo.toml" || name == "Cargo.lock" || strings.HasPrefix(name, "rust-toolchain"):
		return lang.Manifest
	case settingsFile.MatchString(file):
		return lang.Settings
	case !isSource(file):
		return lang.Unclaimed
	case slices.Contains(folders, "tests") && !slices.Contains(folders, "src"):
		return lang.TestCode
	}
	return lang.Product
}

func isSource(file string) bool { return path.Ext(file) == ".rs" }

// manifest is what the gates need of a Cargo.toml.
type manifest struct {
	Package struct {
		// Edition is a string, or a table that defers to the workspace.
		Edition any
	}
	Workspace *struct {
		Members, Exclude []string
		Package          struct{ Edition string }
	}
}

// readManifest is empty for one that does not parse, of which Cargo will tell.
func readManifest(ctx context.Context, snapshot *lang.Snapshot, dir string) (m manifest) {
	_, _ = toml.Decode(tool.Text(ctx, snapshot, path.Join(dir, "Cargo.toml")), &m)
	return m
}

// Projects implements lang.Language. A workspace is one project.
func (Rust) Projects(ctx context.Context, snapshot *lang.Snapshot) ([]string, error) {
	all := tool.Folders(snapshot, "Cargo.toml")
	return slices.DeleteFunc(slices.Clone(all), func(dir string) bool {
		if dir == "." {
			return false
		}
		own := readManifest(ctx, snapshot, dir)
		for outer := range lang.Ancestors(dir) {
			if !slices.Contains(all, outer) {
				continue
			}
			rel := strings.TrimPrefix(dir, outer+"/")
			workspace := readManifest(ctx, snapshot, outer).Workspace
			// Such crates are a test's data, or need cargo-fuzz.
			if top, _, _ := strings.Cut(rel, "/"); top == "tests" || top == "fuzz" {
				return true
			}
			if workspace != nil && own.Workspace == nil {
				return !slices.ContainsFunc(workspace.Exclude, func(excluded string) bool { return lang.Within(path.Clean(excluded), rel) }) ||
					slices.ContainsFunc(workspace.Members, func(member string) bool { return doublestar.MatchUnvalidated(path.Clean(member), rel) })
			}
		}
		return false
	}), nil
}

// Version implements lang.Language.
func (Rust) Version(ctx context.Context, job lang.Job) (string, error) {
	version, err := cargo.Output(ctx, job, "--version")
	return string(version) + rustfmt.Identity(job) + clippy.Identity(job), err
}

// Checks implements lang.Language.
func (r Rust) Checks(job lang.Job) []lang.Check {
	return []lang.Check{
		style(job).Check("rust-format"), clippyCheck(job),
		tool.Audit(r, func(_ context.Context, job lang.Job) lang.Prospect {
			return auditor.Prospect(job, "cargo audit, "+tool.WhenAudited)
		}, audit),
	}
}

const noLayers = "Rust has no layer checker. Only visibility, and Cargo's refusal of cycles between crates, hold."

// Survey implements lang.Surveyor.
func (Rust) Survey(_ context.Context, job lang.Job) []lang.Prospect {
	tests, coverage, mutation := cargo.Prospect(job, "cargo test"), llvmCov.Prospect(job, "cargo llvm-cov"), mutants.Prospect(job, "cargo mutants on changed lines")
	tests.Gate, tests.Required, coverage.Gate, mutation.Gate = "rust-test", true, "coverage", "mutation"
	return []lang.Prospect{tests, coverage, mutation, {Gate: "rust-layers", Outlook: lang.Gap, Note: noLayers}}
}

// command builds in a folder of the run's own, as the user's may be shared, stale or out of reach.
// Each subcommand has its own, so that none waits for another's lock.
func command(job lang.Job, args ...string) lang.Command {
	cmd := cargo.Command(job, args...)
	cmd.Env = []string{
		"CARGO_TARGET_DIR=" + buildFolder(job, args[0]),
		"CARGO_TERM_COLOR=never", "CARGO_TERM_QUIET=false", "CARGO_TERM_VERBOSE=false", "RUST_TEST_NOCAPTURE=0", "RUST_BACKTRACE=0",
	}
	return cmd
}

func buildFolder(job lang.Job, subcommand string) string {
	return filepath.Join(job.Scratch, lang.Caches, "cargo", subcommand, job.Project, "target")
}

func style(job lang.Job) tool.Style {
	return tool.Style{
		Program: rustfmt, Wants: isSource, Chosen: tool.Nearest(job.Diff.From, job.Project, "rustfmt.toml", ".rustfmt.toml") != "",
		Filter: func(ctx context.Context, job lang.Job, file string) lang.Command {
			// For standard input, rustfmt looks for its settings from the working folder up.
			return lang.Command{Argv: []string{rustfmt.Name, "--edition", edition(ctx, job, file)}, Dir: job.Abs(path.Dir(file))}
		},
	}
}

// Format implements lang.Formatter.
func (Rust) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	return style(job).Format(ctx, job, file, content)
}

func edition(ctx context.Context, job lang.Job, file string) string {
	switch own := readManifest(ctx, job.Diff.To, path.Dir(tool.Nearest(job.Diff.To, path.Dir(file), "Cargo.toml"))).Package.Edition.(type) {
	case string:
		return own
	case nil:
	default:
		if workspace := readManifest(ctx, job.Diff.To, job.Project).Workspace; workspace != nil && workspace.Package.Edition != "" {
			return workspace.Package.Edition
		}
	}
	return "2015"
}
