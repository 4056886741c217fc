package rust

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
)

var (
	cargoBuild = regexp.MustCompile(`\bcargo build\b`)
	cargoTest  = regexp.MustCompile(`(?m)\bcargo test( +--(all|workspace|verbose|locked|release))* *$`)
)

// Commands implements lang.Commander. Tests also have the dev-dependencies, so only a build shows that the product does without them.
func (Rust) Commands(job lang.Job) []lang.ProjectCommand {
	manifest := path.Join(job.Project, "Cargo.toml")
	return []lang.ProjectCommand{
		{Dir: job.Project, Run: "cargo build --workspace", Purpose: lang.Build, Source: manifest, Implied: true, Twin: cargoBuild.MatchString},
		{Dir: job.Project, Run: "cargo test --workspace", Purpose: lang.Tests, Source: manifest, Implied: true, Twin: cargoTest.MatchString},
	}
}

// Isolate implements lang.Isolator. Cargo never checks a crate again once it has unpacked it, so it unpacks them anew.
func (Rust) Isolate(_ context.Context, job lang.Job) ([]string, error) {
	home := filepath.Join(job.Scratch, "cargo")
	env := []string{"CARGO_HOME=" + home, "CARGO_TARGET_DIR=target"}
	if disk.Exists(home) {
		return env, nil
	}
	return env, disk.Mirror(environ.Get(job.Environ, "CARGO_HOME"), home, "registry/src", "git/checkouts")
}

// compiled lists the sources of what Cargo has built, from the dependency file beside each test program.
func compiled(job lang.Job, programs []string) (files []string) {
	for _, program := range programs {
		name, _ := disk.Inside(job.Scratch, program+".d")
		listed, _ := lang.Job{Root: job.Scratch}.ReadFile(name) // without it, nothing is claimed
		for line := range strings.Lines(string(listed)) {
			if source, isOne := strings.CutSuffix(line, ".rs:\n"); isOne {
				file, _ := job.Rel(strings.ReplaceAll(source, `\ `, " ") + ".rs")
				files = append(files, file)
			}
		}
	}
	return files
}
