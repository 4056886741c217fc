package record

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"slices"

	"github.com/dualring/dualring/internal/blueprint"
)

func hashOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// SaveBlueprint stores a blueprint's text under its hash.
func (r *Run) SaveBlueprint(text string) (hash string, err error) {
	hash = hashOf([]byte(text))
	return hash, WriteFile(r.blueprintPath(hash), []byte(text))
}

// blueprintPath is where the text with that hash is.
func (r *Run) blueprintPath(hash string) string { return r.path("blueprints", hash+".md") }

// Blueprint returns the text with that hash, and no other.
func (r *Run) Blueprint(hash string) (string, error) {
	text, err := os.ReadFile(r.blueprintPath(hash))
	if err == nil && hashOf(text) != hash {
		err = errors.New("it is not the text that was frozen")
	}
	if err != nil {
		return "", damaged(r.blueprintPath(hash), err)
	}
	return string(text), nil
}

// Frozen returns the blueprint with that hash, with the coder's mapping added to its own.
func (r *Run) Frozen(hash string, mapping map[string][]string) (*blueprint.Blueprint, string, error) {
	text, err := r.Blueprint(hash)
	if err != nil {
		return nil, "", err
	}
	parsed, err := blueprint.Parse([]byte(text))
	if err != nil {
		return nil, "", err
	}
	for _, item := range parsed.Criteria {
		for _, name := range mapping[item.ID] {
			if !slices.Contains(parsed.Tests[item.ID], name) {
				parsed.Tests[item.ID] = append(parsed.Tests[item.ID], name)
			}
		}
	}
	return parsed, text, nil
}
