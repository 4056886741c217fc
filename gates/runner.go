package gates

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/mergeable"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/secret"
)

// formatVersion is part of the key of all that is stored. Raise it when a stored verdict could change.
const formatVersion = 6

// The gates that the runner itself provides.
const (
	gateIntegrity = "integrity"
	gateScan      = "scan"
	gateSetup     = "setup"
	gateInventory = "inventory"
	gateFrozen    = "frozen-tests"
	gateRed       = "red"
	gateHeldOut   = "held-out"
	gateCoverage  = "coverage"
	gateMutation  = "mutation"
	gateMergeable = mergeable.Gate
	gateCleanRoom = "clean-room"
	gateSteady    = "steady"
)

// Runner judges trees against one base. It is safe for concurrent use, and judges one tree at a time.
type Runner struct {
	opts     Options
	roles    integrity.Roles
	checks   []lang.Check
	env      []string
	redactor *secret.Redactor

	// mu guards the checkout, and the fields below.
	mu       sync.Mutex
	measured *measurement
	services *heldServices
	// entered is the site that the checkout holds.
	entered   *site
	hindsight hindsight
	room      roomMemory
	// alone returns once nothing that was started beside the warm checkout's work is running.
	alone func()
	// makeHome makes the warm checkouts' home, once.
	makeHome func() error

	snapshots sync.Map // tree.ID to *lang.Snapshot, for the base and frozen trees
	survey    survey
	aside     aside
	// tidyOnBase remembers which files need no formatter run on later turns.
	tidyOnBase map[string]bool
}

// New returns a runner for the languages. The checks run once for the whole repository, whatever is in it.
func New(opts Options, languages []lang.Language, checks ...lang.Check) *Runner {
	opts.Subdir = path.Clean(filepath.ToSlash(opts.Subdir))
	opts.Temp = cmp.Or(opts.Temp, opts.Scratch)
	if opts.Env == nil {
		opts.Env = secret.ForGates(os.Environ())
	}
	r := &Runner{opts: opts, tidyOnBase: map[string]bool{}, roles: languages, checks: checks, redactor: secret.New(opts.Env)}
	r.hindsight = newHindsight()
	home := r.home(opts.Scratch)
	r.env, r.alone = r.toolEnv(home, opts.Temp), func() {}
	r.makeHome = sync.OnceValue(func() error { return cmp.Or(os.MkdirAll(opts.Scratch, 0o700), home.Make()) })
	return r
}

// WorkspaceID is what commands see as DUALRING_WORKSPACE: unique to the run, the same after a resume,
// and fit to name a database.
func (r *Runner) WorkspaceID() string { return "w" + digest(r.opts.StateDir)[:12] }

// LogDir is the folder of the gates' logs.
func (r *Runner) LogDir() string { return filepath.Join(r.opts.StateDir, "logs") }

// Close takes the services down.
func (r *Runner) Close(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.removeHeldOut(); err != nil {
		return err
	}
	return r.stopServices(ctx)
}

// beside starts work, and returns a function that waits for it. Where suites could meet in a service, the work is only
// done by that function. Elsewhere they may still meet on a port, so a failure meanwhile is no more than a suspicion.
func (r *Runner) beside(work func() error) (wait func() error) {
	wait = sync.OnceValue(work)
	if !r.hasServices() && !slices.ContainsFunc(r.opts.Settings.Commands, func(c Command) bool { return c.Exclusive }) {
		go func() { _ = wait() }()
	}
	return wait
}

// WriteSARIF writes the results as SARIF 2.1.0.
func WriteSARIF(w io.Writer, results []finding.GateResult) error { return sarif.Write(w, results) }

// digest names plain data, which always has a JSON form.
func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// load reads what store wrote. Anything stored can be worked out again, so a damaged file is a miss.
func load(file string, value any) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, value) == nil
}

// store replaces a file at once. It does not wait for the disk: see load.
func store(file string, value any) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".new-*")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(temp).Encode(value), temp.Close()); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return os.Rename(temp.Name(), file)
}
