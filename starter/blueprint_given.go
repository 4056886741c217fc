package starter

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/markdown"
	"github.com/dualring/dualring/internal/record"
)

// givenBlueprint is a valid blueprint as a person wrote it, with any secrets still in it.
type givenBlueprint struct {
	path   string
	text   string
	parsed *blueprint.Blueprint
	design []byte
}

// readDocument reads just enough of a file for the parser to tell that it is too large.
func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, markdown.MaxSize+1))
}

func readBlueprint(path string) (*givenBlueprint, error) {
	saved, err := readDocument(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the blueprint: %w", err)
	}
	return parseBlueprint(path, saved)
}

func parseBlueprint(path string, saved []byte) (*givenBlueprint, error) {
	parsed, err := blueprint.Parse(saved)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid blueprint:\n%w", path, err)
	}
	text, err := markdown.Decode(saved)
	return &givenBlueprint{path: path, text: text, parsed: parsed}, err
}

const maxDesign = 50 << 20

// findDesign reads the design reference, from the repository's root or from beside the blueprint.
func (g *givenBlueprint) findDesign(root string) error {
	ref := g.parsed.VisualRef
	if ref == "" || g.parsed.VisualIsAddress() {
		return nil
	}
	// A blueprint may come with a cloned repository, so it cannot reach for files elsewhere.
	for _, dir := range []string{root, filepath.Dir(g.path)} {
		file, err := os.OpenInRoot(dir, ref)
		if err != nil {
			continue
		}
		g.design, err = io.ReadAll(io.LimitReader(file, maxDesign+1))
		_ = file.Close()
		if err == nil && len(g.design) <= maxDesign {
			return nil
		}
	}
	return fmt.Errorf("the blueprint's visual_ref %q must be a file of up to %d MB, in the repository or beside the blueprint", ref, maxDesign>>20)
}

func (g *givenBlueprint) store(run *record.Run) (hash string, err error) {
	if hash, err = run.SaveBlueprint(redactorOf(run).String(g.text)); err != nil || g.design == nil {
		return hash, err
	}
	return hash, record.WriteFile(run.DesignPath(hash), g.design)
}

// revise stores a file as the run's next blueprint.
func revise(run *record.Run, path string) (hash string, err error) {
	given, err := readBlueprint(path)
	if err != nil {
		return "", err
	}
	if err := given.findDesign(run.Spec.Repo); err != nil {
		return "", err
	}
	return given.store(run)
}
