package workspace

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiscoverNamesTheCure(t *testing.T) {
	dir := tempDir(t)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	_, err := Discover(ctx, filepath.Join(dir, "absent"))
	assert.ErrorContains(t, err, "is not a folder")
	_, err = Discover(ctx, dir)
	assert.ErrorContains(t, err, "run `git init`")
	sh(t, dir, "git init -q; git init -q --bare bare")
	_, err = Discover(ctx, dir)
	assert.ErrorContains(t, err, "has no commits")
	_, err = Discover(ctx, filepath.Join(dir, "bare"))
	assert.ErrorContains(t, err, "no working tree")
	t.Setenv("PATH", dir)
	_, err = Discover(ctx, dir)
	assert.ErrorContains(t, err, "install git")
}

func TestRepoInAMonorepoSubfolder(t *testing.T) {
	root := newRepo(t, files{"services/café/main.go": "one\n", "empty": ""})
	first := sh(t, root, "git rev-parse HEAD")
	sh(t, root, "git branch side/x; ln -s services/café/main.go link; "+commitAll+
		"echo two > services/café/main.go; echo new > 'new file'; touch empty")
	before := fingerprint(t, root)
	t.Setenv("GIT_DIR", "/as/inside/a/hook")

	repo, err := Discover(ctx, filepath.Join(root, "services", "café"))
	require.NoError(t, err)
	assert.Equal(t, &Repo{Root: root, Subdir: "services/café"}, repo)

	base, err := repo.MergeBase(ctx, "main", "side/x")
	require.NoError(t, err)
	assert.Equal(t, first, base.ID)
	for _, ref := range []string{"nope", "--all", "^HEAD", "HEAD:empty", ""} {
		_, err = repo.Resolve(ctx, ref)
		assert.ErrorContains(t, err, "is not a commit", ref)
	}
	for path, want := range (files{"services/café/main.go": "one\n", "link": "one\n", "empty": ""}) {
		got, err := repo.ReadFile(ctx, "HEAD", path)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	for _, path := range []string{"new file", "services", "../x"} {
		_, err = repo.ReadFile(ctx, "HEAD", path)
		assert.ErrorIs(t, err, fs.ErrNotExist, path)
	}
	dirty, err := repo.Dirty(ctx)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"services/café/main.go", "new file"}, dirty)
	for name, want := range map[string]bool{"side/x": true, "side": false, "s*": false} {
		got, err := repo.BranchExists(ctx, name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	assert.Equal(t, before, fingerprint(t, root))
}

func TestClone(t *testing.T) {
	origin := newRepo(t, files{"a": "1"})
	repo, err := Clone(ctx, origin, filepath.Join(tempDir(t), "clone"))
	require.NoError(t, err)
	assert.Equal(t, files{"a": "1"}, onDisk(t, repo.Root))
	_, err = Clone(ctx, "--upload-pack=true", filepath.Join(tempDir(t), "clone"))
	assert.ErrorContains(t, err, "'--upload-pack=true' does not exist")
}
