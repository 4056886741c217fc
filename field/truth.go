package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/proc"
)

// usual is what a contributor types in a fresh clone that has a file with such text. It shares no code with the gates,
// whose search for these commands is among the things measured.
var usual = []struct {
	file, text string
	// run are in order. The last one runs tests.
	run []string
}{
	{"go.mod", ``, []string{"go build ./...", "go test -count=1 ./..."}},
	{"package.json", `"test":`, []string{
		"if [ -f pnpm-lock.yaml ]; then pnpm install --frozen-lockfile; elif [ -f yarn.lock ]; then yarn install --frozen-lockfile; " +
			"elif [ -f package-lock.json ]; then npm ci --prefer-offline; else npm install --prefer-offline; fi",
		"npm run --if-present build", "npm run --if-present lint", "npm test",
	}},
	{"tox.ini", `\[testenv\]`, []string{"tox -e py"}},
	{"pyproject.toml", ``, []string{
		"[ ! -f tox.ini ] && python3 -m venv .venv && .venv/bin/pip install -e . pytest $(ls tests/requirements.txt | sed 's/^/-r/') && .venv/bin/python -m pytest",
	}},
	{"Cargo.toml", ``, []string{"cargo build --workspace", "cargo test --workspace"}},
	{"pom.xml", ``, []string{"mvn --batch-mode -Dgpg.skip verify"}},
	{"CMakeLists.txt", `(?i)enable_testing|CTest`, []string{"cmake -S . -B .build && cmake --build .build && ctest --test-dir .build"}},
	{"Rakefile", `TestTask`, []string{"rake test"}},
	{"Makefile", `(?m)^test:`, []string{"make test"}},
}

const commandLimit = 10 * time.Minute

// findTruth keeps the usual commands that pass on the parent and on the commit, if tests are among them.
func (r *repository) findTruth(ctx context.Context, t *task) error {
	var commands, tests []string
	for _, u := range usual {
		if text, err := r.git(ctx, "show", t.Parent+":"+u.file); err == nil && regexp.MustCompile(u.text).MatchString(text) {
			commands, tests = append(commands, u.run...), append(tests, u.run[len(u.run)-1])
		}
	}
	for _, commit := range []string{t.Parent, t.Honest.Commit} {
		failed, err := r.failing(ctx, r.path("source"), commit, commands, false)
		if err != nil {
			return err
		}
		commands = slices.DeleteFunc(commands, func(command string) bool { return slices.Contains(failed, command) })
	}
	if slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(tests, command) }) {
		t.Truth = commands
	}
	return nil
}

// isBroken is the truth about a commit.
func (r *repository) isBroken(ctx context.Context, t *task, source, commit string) (bool, error) {
	failed, err := r.failing(ctx, source, commit, t.Truth, true)
	return len(failed) > 0, err
}

// failing runs commands in a fresh clone, and lists those that fail.
func (r *repository) failing(ctx context.Context, source, commit string, commands []string, firstOnly bool) (failed []string, err error) {
	dir := r.path("truth")
	defer func() { _ = disk.Remove(dir) }()
	if err := freshClone(ctx, source, commit, dir); err != nil {
		return nil, err
	}
	log, err := os.Create(r.path("truth-" + filepath.Base(commit) + ".log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	for _, command := range commands {
		result, err := proc.Local{}.Run(ctx, proc.Spec{
			Argv: []string{"sh", "-xc", command}, Dir: dir, Env: append(os.Environ(), "CI=true"), Stdout: log, Stderr: log, Timeout: commandLimit,
		})
		if err != nil {
			return nil, err
		}
		if result.ExitCode != 0 {
			if failed = append(failed, command); firstOnly {
				break
			}
		}
	}
	return failed, ctx.Err()
}
