package golang

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/dualring/dualring/gates/lang"
)

// module is the index of a project's packages. Reading it here costs less than starting `go list`.
type module struct {
	snapshot *lang.Snapshot
	once     sync.Once
	err      error

	dir, path string
	// work is its go.work, or "".
	work string
	// manifest is nil if go.mod does not parse.
	manifest *modfile.File
	env      []string
	// minor is the toolchain's version after "go1.", or 0 if it is no release.
	minor  int
	target build.Context
	// packages is by folder, which is also the name of the package's suite.
	packages map[string]*build.Package
}

func (g *Go) module(ctx context.Context, job lang.Job) (*module, error) {
	tools, err := g.tools(ctx, job)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	m := g.modules[job.Project]
	if m == nil || m.snapshot != job.Diff.To {
		m = &module{snapshot: job.Diff.To, dir: job.Project}
		g.modules[job.Project] = m
	}
	g.mu.Unlock()
	// One caller's cancellation must not spoil the index for the others.
	m.once.Do(func() { m.err = m.load(context.WithoutCancel(ctx), job, tools) })
	return m, m.err
}

func (m *module) load(ctx context.Context, job lang.Job, tools *toolchain) (err error) {
	content, _ := job.ReadFile(path.Join(m.dir, "go.mod")) // the go command says what is wrong with it
	m.path = modfile.ModulePath(content)
	m.manifest, _ = modfile.Parse("go.mod", content, nil)
	if m.work, err = workspace(ctx, job); err != nil {
		return err
	}
	work := "off"
	if m.work != "" {
		work = job.Abs(m.work)
	}
	m.env = []string{"GOFLAGS=" + tools.Flags, "GOWORK=" + work, "GO111MODULE=on"}
	_, _ = fmt.Sscanf(tools.Version, "go1.%d", &m.minor)
	m.target = buildContext(tools, m.minor)
	m.packages = map[string]*build.Package{}
	for _, dir := range m.sourceDirs() {
		pkg, err := m.target.ImportDir(job.Abs(dir), 0)
		if _, empty := errors.AsType[*build.NoGoError](err); !empty {
			m.packages[dir] = pkg
		}
	}
	return nil
}

func buildContext(tools *toolchain, minor int) build.Context {
	target := build.Default
	target.GOOS, target.GOARCH, target.CgoEnabled, target.GOPATH = tools.OS, tools.Arch, tools.Cgo == "1", ""
	for flag := range strings.FieldsSeq(tools.Flags) {
		switch name, value, _ := strings.Cut(strings.TrimLeft(flag, "-"), "="); name {
		case "tags":
			target.BuildTags = append(target.BuildTags, strings.Split(value, ",")...)
		case "race":
			target.BuildTags = append(target.BuildTags, "race")
		}
	}
	if minor > 0 {
		target.ReleaseTags = nil
		for i := range minor {
			target.ReleaseTags = append(target.ReleaseTags, fmt.Sprintf("go1.%d", i+1))
		}
	}
	return target
}

// sourceDirs are the folders that "./..." stands for.
func (m *module) sourceDirs() []string {
	dirs := map[string]bool{}
	for _, file := range m.snapshot.Under(m.dir) {
		if dir := path.Dir(file); !dirs[dir] && path.Ext(file) == ".go" && m.owns(file) && !m.disowns(dir) {
			dirs[dir] = true
		}
	}
	return slices.Collect(maps.Keys(dirs))
}

// owns reports whether a file is in this module, and not in a nested one or a folder that go ignores.
func (m *module) owns(file string) bool {
	return lang.Within(m.dir, file) && !ignored(file) && m.nearestModule(file) == m.dir
}

func (m *module) nearestModule(file string) string {
	for dir := range lang.Ancestors(file) {
		if m.snapshot.Has(path.Join(dir, "go.mod")) {
			return dir
		}
	}
	return ""
}

// disowns reports whether an ignore directive of go.mod covers a folder.
func (m *module) disowns(dir string) bool {
	return m.manifest != nil && slices.ContainsFunc(m.manifest.Ignore, func(ignore *modfile.Ignore) bool {
		if strings.HasPrefix(ignore.Path, "./") {
			return lang.Within(path.Join(m.dir, ignore.Path), dir)
		}
		return strings.Contains("/"+m.relative(dir)+"/", "/"+path.Clean(ignore.Path)+"/")
	})
}

// relative is a folder's path from the module's.
func (m *module) relative(dir string) string {
	if dir == m.dir {
		return "."
	}
	return strings.TrimPrefix(dir, m.dir+"/")
}

func (m *module) importPath(dir string) string { return path.Join(m.path, m.relative(dir)) }

// patterns name packages to the go command.
func (m *module) patterns(dirs []string) []string {
	patterns := make([]string, len(dirs))
	for i, dir := range dirs {
		patterns[i] = "./" + m.relative(dir)
	}
	return patterns
}

func (m *module) all() []string { return slices.Sorted(maps.Keys(m.packages)) }

func (m *module) command(job lang.Job, args ...string) lang.Command {
	return lang.Command{Argv: append([]string{"go"}, args...), Dir: job.Abs(m.dir), Env: m.env}
}

// affected lists the packages whose code or tests a change to the paths can affect.
func (m *module) affected(paths []string) []string {
	changed, testsChanged := map[string]bool{}, map[string]bool{}
	for _, file := range paths {
		if m.affectsAll(file) {
			return m.all()
		}
		if !lang.Within(m.dir, file) {
			continue
		}
		if path.Ext(file) == ".go" && !isTestFile(file) {
			changed[m.importPath(path.Dir(file))] = true // also when the package has gone
		}
		for dir := range lang.Ancestors(file) {
			pkg := m.packages[dir]
			if pkg == nil {
				continue
			}
			testsChanged[dir] = true
			if path.Ext(file) != ".go" && (len(pkg.EmbedPatterns) > 0 || dir == path.Dir(file) && nativeSource(file)) {
				changed[m.importPath(dir)] = true
			}
			break
		}
	}
	m.spread(changed)
	isChanged := func(imported string) bool { return changed[imported] }
	return slices.DeleteFunc(m.all(), func(dir string) bool {
		pkg := m.packages[dir]
		return !testsChanged[dir] && !changed[m.importPath(dir)] &&
			!slices.ContainsFunc(pkg.TestImports, isChanged) && !slices.ContainsFunc(pkg.XTestImports, isChanged)
	})
}

func nativeSource(file string) bool {
	return slices.Contains([]string{".s", ".S", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".syso"}, path.Ext(file))
}

// affectsAll reports whether a file belongs to the module's dependencies.
func (m *module) affectsAll(file string) bool {
	role := (*Go)(nil).Role(file)
	if role == lang.Manifest {
		return true
	}
	usesNeighbours := m.work != "" || m.manifest == nil || len(m.manifest.Replace) > 0
	return usesNeighbours && role != lang.Unclaimed && !isTestFile(file) && m.nearestModule(file) != m.dir
}

// spread adds to a set of import paths all that import one of them, at any distance.
func (m *module) spread(changed map[string]bool) {
	importers := map[string][]string{}
	for dir, pkg := range m.packages {
		for _, imported := range pkg.Imports {
			importers[imported] = append(importers[imported], m.importPath(dir))
		}
	}
	for queue := slices.Collect(maps.Keys(changed)); len(queue) > 0; queue = queue[1:] {
		for _, importer := range importers[queue[0]] {
			if !changed[importer] {
				changed[importer], queue = true, append(queue, importer)
			}
		}
	}
}

// toCheck lists the packages that build and vet must look at. The others are as on the base.
func (m *module) toCheck(job lang.Job) []string {
	if job.Baseline {
		return m.all()
	}
	return m.affected(job.Diff.Paths())
}

func hasTests(pkg *build.Package) bool { return len(pkg.TestGoFiles)+len(pkg.XTestGoFiles) > 0 }

// Split implements lang.Splitter.
func (g *Go) Split(ctx context.Context, job lang.Job, paths []string) (affected, rest []string, err error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return nil, nil, err
	}
	near := m.affected(paths)
	for _, dir := range m.all() {
		if _, isNear := slices.BinarySearch(near, dir); isNear {
			affected = append(affected, dir)
		} else if hasTests(m.packages[dir]) {
			rest = append(rest, dir)
		}
	}
	return affected, rest, nil
}
