package golang

import (
	"context"
	"go/build"
	"go/build/constraint"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

// platforms has each system and each processor once or more, the usual ones first.
var platforms = strings.Fields(`linux/amd64 darwin/arm64 windows/amd64 linux/arm64 darwin/amd64 windows/arm64 windows/386 linux/386 linux/arm
	freebsd/amd64 openbsd/amd64 netbsd/amd64 dragonfly/amd64 solaris/amd64 illumos/amd64 aix/ppc64 plan9/amd64 js/wasm wasip1/wasm android/arm64
	linux/ppc64le linux/ppc64 linux/riscv64 linux/s390x linux/loong64 linux/mips linux/mipsle linux/mips64 linux/mips64le`)

// maxTags bounds the tags of one file whose combinations are tried.
const maxTags = 6

// variant is a way to build other than the host's.
type variant struct{ os, arch, tags string }

// buildElsewhere compiles the changed files that this platform or these tags leave out, each where it does belong.
func (m *module) buildElsewhere(ctx context.Context, job lang.Job, outcome *lang.Outcome) error {
	var order []variant
	files := map[variant][]string{}
	for _, file := range job.Diff.Paths() {
		if path.Ext(file) != ".go" || !job.Diff.To.Has(file) || !m.owns(file) {
			continue
		}
		if pkg := m.packages[path.Dir(file)]; pkg != nil && !slices.Contains(pkg.IgnoredGoFiles, path.Base(file)) {
			outcome.Built = append(outcome.Built, file)
		} else if v, found := m.variantFor(job, file); found {
			if files[v] = append(files[v], file); len(files[v]) == 1 {
				order = append(order, v)
			}
		}
	}
	for _, v := range order {
		found, err := m.compile(ctx, job, v, files[v])
		if err != nil {
			return err
		}
		if len(found) > 0 {
			if found, err = m.newSinceBase(ctx, job, v, files[v], found); err != nil {
				return err
			}
		} else {
			outcome.Built = append(outcome.Built, files[v]...)
			outcome.Coverage = append(outcome.Coverage, "Built for "+v.String()+", and not run: "+strings.Join(files[v], ", ")+".")
		}
		outcome.Findings = append(outcome.Findings, found...)
	}
	return nil
}

func (v variant) String() string {
	if v.tags == "" {
		return v.os + "/" + v.arch
	}
	return v.os + "/" + v.arch + " with the tags " + v.tags
}

// variantFor finds where a file belongs, with as few tags as it can. A file that is tagged "ignore" belongs nowhere.
func (m *module) variantFor(job lang.Job, file string) (variant, bool) {
	content, _ := job.ReadFile(file)
	var tags []string
	for line := range strings.Lines(string(content)) {
		if expr, err := constraint.Parse(strings.TrimSpace(line)); err == nil {
			expr.Eval(func(tag string) bool {
				if isOwnTag(tag) && len(tags) < maxTags && !slices.Contains(tags, tag) {
					tags = append(tags, tag)
				}
				return false
			})
		}
	}
	for set := range 1 << len(tags) {
		chosen := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return set&(1<<slices.Index(tags, tag)) == 0 })
		for _, platform := range append([]string{m.target.GOOS + "/" + m.target.GOARCH}, platforms...) {
			target := m.target
			target.GOOS, target.GOARCH, _ = strings.Cut(platform, "/")
			target.BuildTags, target.CgoEnabled = slices.Concat(m.target.BuildTags, chosen), m.usesCgo(target)
			if fits, _ := target.MatchFile(job.Abs(path.Dir(file)), path.Base(file)); fits {
				return variant{target.GOOS, target.GOARCH, strings.Join(target.BuildTags, ",")}, true
			}
		}
	}
	return variant{}, false
}

func (m *module) usesCgo(target build.Context) bool {
	return m.target.CgoEnabled && target.GOOS == m.target.GOOS && target.GOARCH == m.target.GOARCH
}

// isOwnTag is false for the tags that the go command sets, and for those that no build is meant to have.
func isOwnTag(tag string) bool {
	return !slices.Contains([]string{"ignore", "tools", "unix", "cgo", "gc", "gccgo", "ios", "zos", "hurd"}, tag) && !strings.HasPrefix(tag, "go1.") &&
		!slices.ContainsFunc(platforms, func(platform string) bool { return slices.Contains(strings.Split(platform, "/"), tag) })
}

// compile builds the files' packages, with their tests if any of the files is one.
func (m *module) compile(ctx context.Context, job lang.Job, v variant, files []string) ([]finding.Finding, error) {
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, path.Dir(file))
	}
	args := []string{"build", "-o", os.DevNull, "-tags=" + v.tags}
	if slices.ContainsFunc(files, isTestFile) {
		args = append([]string{"test", "-c", "-vet=off"}, args[1:]...)
	}
	printed := &proc.Tail{Limit: maxDiagnostics}
	cmd := m.command(job, append(args, m.patterns(slices.Compact(slices.Sorted(slices.Values(dirs))))...)...)
	cmd.Env, cmd.Stderr = slices.Concat(cmd.Env, []string{"GOOS=" + v.os, "GOARCH=" + v.arch}), printed
	out, err := finished(job.Run(ctx, cmd))
	if err != nil || out.ExitCode == 0 {
		return nil, err
	}
	found := m.diagnose(job, printed.String())
	for i := range found {
		found[i].Detail = "for " + v.String() + ": " + found[i].Detail
	}
	return found, nil
}

// newSinceBase drops the errors that the base has in that variant too, as where it needs another system's C compiler.
func (m *module) newSinceBase(ctx context.Context, job lang.Job, v variant, files []string, found []finding.Finding) ([]finding.Finding, error) {
	if found[0].Line == 0 { // no line of the code is at fault
		return nil, nil
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return len(job.Diff.From.Under(path.Dir(file))) == 0 })
	if len(files) == 0 {
		return found, nil
	}
	base, err := job.AtBase(ctx)
	if err != nil {
		return nil, err
	}
	there := &module{dir: m.dir, env: make([]string, len(m.env))}
	for i, entry := range m.env {
		there.env[i] = strings.Replace(entry, job.Root, base.Root, 1)
	}
	old, err := there.compile(ctx, base, v, files)
	return lang.OnlyNew(old, found, func(string) bool { return false }), err
}
