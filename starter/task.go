package starter

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/internal/forge"
	"github.com/dualring/dualring/internal/markdown"
	"github.com/dualring/dualring/internal/prompt"
)

func (d *draft) readTask(ctx context.Context) (err error) {
	if task := strings.TrimSpace(d.task); forge.IsIssue(task) {
		d.spec.Issue = task
		if d.task, err = forge.Issue(ctx, task); err != nil {
			return err
		}
	}
	saved := []byte(d.task)
	if file := cmp.Or(d.taskFile, d.plan); file != "" {
		if saved, err = readDocument(file); err != nil {
			return fmt.Errorf("cannot read the task: %w", err)
		}
	}
	text, err := markdown.Decode(saved)
	if err != nil {
		return fmt.Errorf("the task cannot be used: %w", err)
	}
	text = redact(text)
	d.spec.Task = strings.TrimSpace(text)
	switch {
	case d.plan != "":
		d.tasks, err = readPlan(d.plan, text)
		return err
	case d.blueprint != "":
		if d.given, err = readBlueprint(d.blueprint); err != nil {
			return err
		}
		name, _, _ := strings.Cut(filepath.Base(d.blueprint), ".")
		d.spec.Task = cmp.Or(d.spec.Task, d.given.parsed.Subject(), name)
	case d.spec.Task == "":
		return fmt.Errorf("%s is empty: write the task in it", d.taskFile)
	case d.quick:
		text, err := prompt.QuickBlueprint(d.spec.Task)
		if err != nil {
			return err
		}
		d.given, err = parseBlueprint("", []byte(text))
		return err
	}
	return nil
}

var (
	notSlug = regexp.MustCompile(`[^a-z0-9]+`)
	isURL   = regexp.MustCompile(`^(\w+://|[\w.-]+@[\w.-]+:)`)
)

func slug(title string) string {
	words := strings.Fields(notSlug.ReplaceAllString(strings.ToLower(title), " "))
	joined := strings.Join(words[:min(len(words), 4)], "-")
	return cmp.Or(strings.Trim(joined[:min(len(joined), 30)], "-"), "run")
}
