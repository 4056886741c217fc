package starter

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/forge"
	"github.com/dualring/dualring/internal/markdown"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/site"
)

func (d *draft) readTask(ctx context.Context) (err error) {
	// Only a person's own settings name keys. A fault in them is reported when all layers are loaded.
	settings, _ := config.Load(config.Layers{Explicit: d.config})
	d.redactor = site.Redactor(settings, os.Environ())
	if task := strings.TrimSpace(d.task); forge.IsIssue(task) {
		d.spec.Issue = forge.PublicAddress(task)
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
	d.spec.Task = strings.TrimSpace(d.redactor.String(text))
	switch {
	case d.plan != "":
		d.tasks, err = readPlan(d.plan, text, d.redactor)
		return err
	case d.blueprint != "":
		if d.given, err = readBlueprint(d.blueprint); err != nil {
			return err
		}
		stored, err := blueprint.Parse([]byte(d.redactor.String(d.given.text)))
		if err != nil {
			return fmt.Errorf("%s is not a valid blueprint once secrets are redacted from it:\n%w", d.blueprint, err)
		}
		name, _, _ := strings.Cut(filepath.Base(d.blueprint), ".")
		d.spec.Task = cmp.Or(d.spec.Task, stored.Subject(), name)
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
