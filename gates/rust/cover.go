package rust

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// cover runs the tests again, instrumented. That run cannot stand for the first: it leaves out documentation tests.
func cover(ctx context.Context, job lang.Job, opts lang.TestOptions) (map[string]map[int]bool, error) {
	if err := llvmCov.Require(job); err != nil {
		return nil, err
	}
	if err := dropStale(ctx, job); err != nil {
		return nil, err
	}
	report, err := tool.Report(ctx, job, func(file string) lang.Command {
		cmd := command(job, "llvm-cov", "--workspace", "--no-clean", "--lcov", "--output-path", file)
		cmd.Env, cmd.Limit = append(cmd.Env, "CARGO_LLVM_COV_SETUP=no"), opts.Limit
		return cmd
	})
	return tool.Lcov(job, report), err
}

// dropStale removes the last run's counts, so that cargo-llvm-cov need not build every crate anew. It counts all the
// programs that it finds, so those go too if the workspace may now have others.
func dropStale(ctx context.Context, job lang.Job) error {
	shape := sha256.New()
	for _, file := range job.Diff.To.Under(job.Project) {
		if role := (Rust{}).Role(file); role == lang.Manifest || role == lang.Settings {
			_, _ = fmt.Fprintf(shape, "%q %q", file, tool.Text(ctx, job.Diff.To, file))
		} else if isSource(file) {
			_, _ = fmt.Fprintf(shape, "%q", file)
		}
	}
	dir := buildFolder(job, "llvm-cov")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	stamp := fmt.Sprintf("shape-%x", shape.Sum(nil))
	stale, _ := fs.Glob(root.FS(), "llvm-cov-target/*.profraw") // the patterns are valid
	if _, err := root.Lstat(stamp); err != nil {
		stale, _ = fs.Glob(root.FS(), "shape-*")
		if _, err := tool.Run(ctx, job, command(job, "llvm-cov", "clean", "--workspace")); err != nil {
			return err
		}
	}
	for _, name := range stale {
		err = errors.Join(err, root.RemoveAll(name))
	}
	return errors.Join(err, root.MkdirAll(stamp, 0o700))
}
