// Package forge reads issues and opens pull requests, through the user's own gh or glab.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
)

const (
	github, gitlab = "gh", "glab"
	// maxBody is under GitHub's limit of 65,536 characters.
	maxBody  = 60_000
	patience = 10 * time.Minute
)

func run(ctx context.Context, dir, input string, argv ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	env := append(secret.ForAgents(os.Environ()), "GIT_TERMINAL_PROMPT=0", "GH_PROMPT_DISABLED=1", "NO_PROMPT=1", "NO_COLOR=1")
	result, err := proc.Local{}.Run(ctx, proc.Spec{Argv: argv, Dir: dir, Env: env, Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr, Timeout: patience})
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not installed: install it, and sign in with \"%[1]s auth login\"", argv[0])
	case err == nil && result.ExitCode != 0:
		err = fmt.Errorf("%s %s failed: %s", argv[0], argv[1], finding.Clip(strings.TrimSpace(stderr.String()), 2000))
	}
	return strings.TrimSpace(stdout.String()), err
}

var issueURL = regexp.MustCompile(`^https?://[^\s/]+/[^\s?#]+?(/-)?/(?:issues|work_items)/\d+/?(?:[?#]\S*)?$`)

// IsIssue reports whether a task is just an issue's address.
func IsIssue(task string) bool { return issueURL.MatchString(task) }

var private = regexp.MustCompile(`^(https?://)[^/]*@|\?[^#]*`)

// PublicAddress is an issue's address without the login and the query, either of which may hold a token.
func PublicAddress(issue string) string { return private.ReplaceAllString(issue, "$1") }

// Issue returns an issue's title and text as a task.
func Issue(ctx context.Context, url string) (string, error) {
	argv := []string{github, "issue", "view", url, "--json", "title,body"}
	if issueURL.FindStringSubmatch(url)[1] != "" {
		argv = []string{gitlab, "issue", "view", url, "--output", "json"}
	}
	output, err := run(ctx, "", "", argv...)
	var issue struct{ Title, Body, Description string }
	if err == nil {
		err = json.Unmarshal([]byte(output), &issue)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the issue: %w", err)
	}
	return issue.Title + "\n\n" + issue.Body + issue.Description, nil
}

// Target is where a run's pull request goes.
type Target struct {
	Tool   string `json:"tool"`
	Remote string `json:"remote"`
	// Base is the branch to merge into, or "" for the forge's default.
	Base string `json:"base,omitempty"`
}

// Find says where a pull request for work that starts from ref would go, or why none could be opened.
func Find(ctx context.Context, repo, ref string) (*Target, error) {
	listed, err := run(ctx, repo, "", "git", "remote")
	remotes := strings.Fields(listed)
	target := &Target{Tool: github, Remote: "origin"}
	if len(remotes) == 1 {
		target.Remote = remotes[0]
	} else if !slices.Contains(remotes, target.Remote) {
		return nil, errors.Join(err, errors.New("--pr needs a remote named origin to push to: add one with \"git remote add\""))
	}
	url, _ := run(ctx, repo, "", "git", "remote", "get-url", "--", target.Remote)
	_, noGitHub := exec.LookPath(github)
	_, noGitLab := exec.LookPath(gitlab)
	if strings.Contains(url, "gitlab") || noGitHub != nil && noGitLab == nil && !strings.Contains(url, "github") {
		target.Tool = gitlab
	}
	if _, err := run(ctx, repo, "", target.Tool, "--version"); err != nil {
		return nil, fmt.Errorf("--pr cannot work: %w", err)
	}
	name, _ := run(ctx, repo, "", "git", "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
	for _, prefix := range []string{"refs/heads/", "refs/remotes/" + target.Remote + "/"} {
		if branch, ok := strings.CutPrefix(name, prefix); ok && branch != "HEAD" {
			target.Base = branch
		}
	}
	return target, nil
}

// Request is a pull request to open.
type Request struct{ Repo, Branch, Title, Body string }

// Open pushes the branch, and returns the address of its pull request, which it opens only if there is none.
func (t Target) Open(ctx context.Context, r Request) (string, error) {
	ref := "refs/heads/" + r.Branch
	// The user's own pre-push hooks run, as Git LFS uploads from one.
	if _, err := run(ctx, r.Repo, "", "git", "push", "--quiet", "--", t.Remote, ref+":"+ref); err != nil {
		return "", err
	}
	body := finding.Clip(r.Body, maxBody)
	list := []string{github, "pr", "list", "--head", r.Branch, "--state", "all", "--json", "url"}
	create, baseFlag := []string{github, "pr", "create", "--head", r.Branch, "--title=" + r.Title, "--body-file", "-"}, "--base="
	if t.Tool == gitlab {
		list = []string{gitlab, "mr", "list", "--source-branch", r.Branch, "--all", "--output", "json"}
		create = []string{gitlab, "mr", "create", "--source-branch", r.Branch, "--title=" + r.Title, "--description=" + body, "--yes"}
		baseFlag = "--target-branch="
	}
	output, err := run(ctx, r.Repo, "", list...)
	var existing []struct {
		URL    string `json:"url"`
		WebURL string `json:"web_url"`
	}
	if err == nil {
		err = json.Unmarshal([]byte(output), &existing)
	}
	if err != nil {
		return "", fmt.Errorf("cannot tell whether the pull request is already open: %w", err)
	}
	if len(existing) > 0 {
		return existing[0].URL + existing[0].WebURL, nil
	}
	if t.Base != "" {
		create = append(create, baseFlag+t.Base)
	}
	output, err = run(ctx, r.Repo, body, create...)
	return output[strings.LastIndexAny(output, " \n")+1:], err
}
