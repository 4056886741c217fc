package mutate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/proc"
)

// binaries holds a test binary for each of some packages' folders.
type binaries map[string]string

var mutantError = regexp.MustCompile(`dualring-mutant-(\d+)\.go:\d+`)

// buildSwitched builds binaries that hold all of the mutants. Those that the compiler refuses become
// Unbuildable, and it tries again without them.
func (r *run) buildSwitched(ctx context.Context, mutants []*mutant, dirs []string) (binaries, error) {
	for {
		mutants = slices.DeleteFunc(slices.Clone(mutants), func(m *mutant) bool { return m.Fate == lang.Unbuildable })
		sources := map[string]string{}
		for f, all := range r.byFile {
			sources[f.path] = f.schemata(all, slices.DeleteFunc(slices.Clone(mutants), func(m *mutant) bool { return m.file != f }))
		}
		built, complaints, err := r.build(ctx, sources, dirs)
		if err != nil || built != nil {
			return built, err
		}
		progress := false
		for _, match := range mutantError.FindAllStringSubmatch(complaints, -1) {
			if id, _ := strconv.Atoi(match[1]); id >= 1 && id <= len(r.mutants) && r.mutants[id-1].Fate != lang.Unbuildable {
				r.mutants[id-1].Fate, progress = lang.Unbuildable, true
			}
		}
		if !progress {
			return nil, &lang.Unavailable{Reason: "the code does not compile with mutants built in: " + lang.UsefulEnd(complaints)}
		}
	}
}

// buildAlone builds binaries with one mutant always on. They are nil if it does not compile.
func (r *run) buildAlone(ctx context.Context, m *mutant, dirs []string) (binaries, error) {
	built, _, err := r.build(ctx, map[string]string{m.File: m.file.apply(0, len(m.file.content), m.edit)}, dirs)
	return built, err
}

// build lays sources over the checkout, which stays as it is. If they do not compile, it returns the
// complaints and no binaries.
func (r *run) build(ctx context.Context, sources map[string]string, dirs []string) (binaries, string, error) {
	folder, err := os.MkdirTemp(r.scratch, "build-")
	if err != nil {
		return nil, "", err
	}
	for f := range r.byFile {
		sources[path.Join(path.Dir(f.path), "dualring_switch.go")] = fmt.Sprintf(switchSource, f.syntax.Name.Name, len(r.mutants))
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for name, source := range sources {
		backing := filepath.Join(folder, strconv.Itoa(len(overlay.Replace))+".go")
		overlay.Replace[r.Job.Abs(name)] = backing
		if err := os.WriteFile(backing, []byte(source), 0o600); err != nil {
			return nil, "", err
		}
	}
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return nil, "", err
	}
	overlayFile := filepath.Join(folder, "overlay.json")
	if err := os.WriteFile(overlayFile, encoded, 0o600); err != nil {
		return nil, "", err
	}
	built := binaries{}
	for i, dir := range dirs {
		built[dir] = filepath.Join(folder, strconv.Itoa(i)+".test")
		args := []string{"go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay=" + overlayFile, "-o", built[dir]}
		for f := range r.byFile { // -e lists every error, and so every mutant to drop
			args = append(args, "-gcflags="+r.ImportPath(path.Dir(f.path))+"=-e")
		}
		complaints := &proc.Tail{Limit: 4 << 20}
		out, err := r.Job.Run(ctx, lang.Command{Argv: args, Dir: r.Job.Abs(dir), Env: r.Env, Stderr: complaints, Unlogged: true})
		if err != nil || out.ExitCode != 0 {
			return nil, complaints.String(), cmp.Or(err, ctx.Err(), os.RemoveAll(folder))
		}
	}
	return built, "", nil
}

// discard frees the disk that the binaries take.
func (b binaries) discard() {
	for _, binary := range b {
		_ = os.Remove(binary) // the run's folder goes at its end in any case
	}
}
