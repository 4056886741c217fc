package golang

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
)

var (
	buildsAll = regexp.MustCompile(`\bgo build\b.*\./\.\.\.`)
	testsAll  = regexp.MustCompile(`\b(go test|gotestsum)\b.*(\./\.\.\.|go list)`)
	altered   = regexp.MustCompile(`has been modified|checksum mismatch`)
)

// Fresh implements lang.Forgetter.
func (*Go) Fresh() lang.Language { return New() }

// Commands implements lang.Commander. A test links no program, so the build is a command of its own.
func (*Go) Commands(job lang.Job) []lang.ProjectCommand {
	manifest := path.Join(job.Project, "go.mod")
	return []lang.ProjectCommand{
		{Dir: job.Project, Run: "go build -o /dev/null ./...", Purpose: lang.Build, Source: manifest, Implied: true, Twin: buildsAll.MatchString},
		{Dir: job.Project, Run: "go test ./...", Purpose: lang.Tests, Source: manifest, Implied: true, Twin: testsAll.MatchString},
	}
}

// Isolate implements lang.Isolator. The go command checks a module once, as it unpacks it. If one has been edited since,
// all are unpacked again, from the downloads that the cache has.
func (*Go) Isolate(ctx context.Context, job lang.Job) ([]string, error) {
	if !job.Diff.To.Has(path.Join(job.Project, "go.sum")) || job.Diff.To.Has(path.Join(job.Project, "vendor", "modules.txt")) {
		return nil, nil
	}
	// Whatever else is wrong, the build will say better.
	out, err := job.Run(ctx, lang.Command{Argv: []string{"go", "mod", "verify"}, Dir: job.Abs(job.Project)})
	if err != nil || !altered.MatchString(out.Tail) {
		return nil, err
	}
	downloads := filepath.Join(environ.Get(job.Environ, "GOMODCACHE"), "cache", "download")
	return []string{
		"GOMODCACHE=" + filepath.Join(job.Scratch, "go-modules"), "GOPROXY=file://" + strings.ReplaceAll(downloads, " ", "%20"), "GONOPROXY=none",
	}, nil
}
