package starter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

// ask puts a question to the person at the terminal, and returns the answer in lower case.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	view.Printf(a.Err, "%s", question)
	answered := make(chan string, 1)
	go func() {
		defer close(answered)
		if line, err := bufio.NewReader(a.In).ReadString('\n'); err == nil {
			answered <- strings.ToLower(strings.TrimSpace(line))
		}
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case answer, ok := <-answered:
		if !ok {
			return "", errors.New("the question got no answer")
		}
		return answer, nil
	}
}

func runEditor(ctx context.Context, file string) error {
	// The shell splits the editor's words, as git has it do. The path stays an argument.
	return proc.Interactive(ctx, "sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "editor", file)
}

// approve lets the person accept or edit the planner's blueprint before it freezes.
func (a *app) approve(ctx context.Context, run *record.Run, hash string) (loop.Decision, error) {
	if !a.attended() {
		return loop.Decision{Continue: true, Unattended: true}, nil
	}
	text, err := run.Blueprint(hash)
	if err != nil {
		return loop.Decision{}, err
	}
	copied := filepath.Join(run.Dir, "draft.blueprint.md")
	if err := record.WriteFile(copied, []byte(text)); err != nil {
		return loop.Decision{}, err
	}
	a.say("\n%s", text)
	for {
		answer, err := a.ask(ctx, "Freeze this blueprint and start? [Y]es, [e]dit, [n]o: ")
		if err != nil {
			return loop.Decision{}, err
		}
		switch answer {
		case "n", "no":
			return loop.Decision{Cancel: true}, nil
		case "e", "edit":
			if err := runEditor(ctx, copied); err != nil {
				a.say("The editor failed: %v", err)
			} else if given, err := readBlueprint(copied); err != nil {
				a.say("%v", err)
			} else {
				showBlueprint(a.Err, "The edited blueprint", given.parsed)
			}
		case "", "y", "yes":
			edited, err := revise(run, copied)
			switch {
			case err != nil:
				a.say("%v", err)
			case edited == hash:
				return loop.Decision{Continue: true}, nil
			default:
				return loop.Decision{Continue: true, Blueprint: edited}, nil
			}
		}
	}
}
