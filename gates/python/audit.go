package python

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/finding"
)

// auditLimit keeps a slow network from holding a run up.
const auditLimit = 2 * time.Minute

// checkPackages audits when a manifest changes. Unlike other audits it runs on the baseline too, as it looks at
// installed packages, and the base is set up only then.
func (py *Python) checkPackages(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	if !job.Baseline && !slices.ContainsFunc(job.Diff.Paths(), func(file string) bool { return role(file) == lang.Manifest }) {
		return lang.Outcome{}, &lang.Unavailable{Reason: "no dependency has changed since the base"}
	}
	found, err := py.audit(ctx, job)
	return lang.Outcome{Findings: found}, err
}

func (py *Python) audit(ctx context.Context, job lang.Job) ([]finding.Finding, error) {
	p, _, err := py.open(ctx, job)
	if err != nil {
		return nil, err
	}
	answer, err := p.AskWith(ctx, lang.Command{
		Argv: []string{"pip-audit", "--format=json", "--skip-editable", "--progress-spinner=off", "--cache-dir=" + path.Join(p.venv(), "audit-cache"),
			"--path=" + p.packagesFolder()},
		Limit: auditLimit,
	})
	if err != nil {
		return nil, err
	}
	var result struct {
		Dependencies []struct {
			Name, Version string
			Vulns         []struct {
				ID    string
				Fixes []string `json:"fix_versions"`
			}
		}
	}
	if json.Unmarshal(answer.Stdout, &result) != nil {
		return nil, script.AuditFailure(answer)
	} else if len(result.Dependencies) == 0 {
		return nil, &lang.Unavailable{Reason: "no package was installed for this project, so none was looked up"}
	}
	manifest := cmp.Or(append(script.Owned(job, p.all, func(file string) bool { return role(file) == lang.Manifest }), "")...)
	var found []finding.Finding
	for _, dependency := range result.Dependencies {
		for _, vuln := range dependency.Vulns {
			fixed := cmp.Or(strings.Join(vuln.Fixes, ", "), "no version")
			found = append(found, script.Vulnerable(manifest, dependency.Name+" has the vulnerability "+vuln.ID+", fixed in "+fixed))
		}
	}
	return found, nil
}

// packagesFolder is the environment's own site-packages.
func (p project) packagesFolder() string {
	entries, _ := os.ReadDir(path.Join(p.venv(), "lib"))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "py") {
			return path.Join(p.venv(), "lib", entry.Name(), "site-packages")
		}
	}
	return p.venv()
}
