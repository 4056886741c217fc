package javascript

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// auditLimit keeps a slow network from holding a run up.
const auditLimit = time.Minute

// advisory is a known vulnerability. npm calls its package name, and pnpm module_name.
type advisory struct {
	Name, Title, Severity, URL string
	Module                     string `json:"module_name"`
}

// auditGap says why a project's packages cannot be looked up, or is "".
func (p project) auditGap() string {
	switch m, lock := p.manager(); {
	case lock == "":
		return "there is no lock file, so known vulnerabilities were not looked up"
	case m.audit == nil:
		return "known vulnerabilities are not looked up for " + m.name + "; add its audit as a command gate"
	}
	return ""
}

func (js *JavaScript) surveyAudit(_ context.Context, job lang.Job) lang.Prospect {
	if why := js.project(job).auditGap(); why != "" {
		return lang.Prospect{Outlook: lang.Gap, Note: why}
	}
	return lang.Prospect{Outlook: lang.WillRun, Note: tool.WhenAudited}
}

func (js *JavaScript) audit(ctx context.Context, job lang.Job) ([]finding.Finding, error) {
	p := js.project(job)
	switch why := p.auditGap(); {
	case p.homes[job.Project] != job.Project: // the workspace's root does it for all
		return nil, nil
	case why != "" && job.Baseline: // nothing is known of the base, so every finding is new
		return nil, nil
	case why != "":
		return nil, &lang.Unavailable{Reason: why}
	}
	m, _ := p.manager()
	answer, err := p.AskWith(ctx, lang.Command{Argv: m.audit, Limit: auditLimit})
	if err != nil {
		return nil, err
	}
	var result struct {
		// Metadata is in every real answer.
		Metadata   *struct{}
		Advisories map[string]advisory
		// Via lists advisories, and the names of the packages through which others arrive.
		Vulnerabilities map[string]struct{ Via []json.RawMessage }
	}
	if json.Unmarshal(jsonIn(answer.Stdout), &result) != nil || result.Metadata == nil {
		return nil, auditFailure(answer)
	}
	var found []finding.Finding
	add := func(a advisory) {
		f := script.Vulnerable(path.Join(job.Project, "package.json"), fmt.Sprintf("%s%s has a %s vulnerability: %s %s", a.Name, a.Module, a.Severity, a.Title, a.URL))
		if a.Severity != "high" && a.Severity != "critical" {
			f.Severity = finding.Warning
		}
		found = append(found, f)
	}
	for _, a := range result.Advisories {
		add(a)
	}
	for _, vulnerability := range result.Vulnerabilities {
		for _, via := range vulnerability.Via {
			if a := (advisory{}); json.Unmarshal(via, &a) == nil {
				add(a)
			}
		}
	}
	return found, nil
}

// auditFailure says in one line why an audit gave no answer. npm and pnpm each say it in JSON of their own.
func auditFailure(answer script.Answer) *lang.Unavailable {
	var said struct {
		Message string
		Error   struct{ Message, Summary string }
	}
	_ = json.Unmarshal(jsonIn(answer.Stdout), &said) // then it is plain text
	why, _, _ := strings.Cut(cmp.Or(said.Error.Message, said.Message, said.Error.Summary), "\n")
	if why == "" || answer.Offline() {
		return script.AuditFailure(answer)
	}
	why, _, _ = strings.Cut(why, ": {") // the body of the registry's answer
	return &lang.Unavailable{Reason: answer.Program + " audit got no answer, so known vulnerabilities were not looked up: " + finding.Clip(why, 200)}
}
