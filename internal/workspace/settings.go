package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/proc"
)

// settings is the user's git configuration as it applies in their repository, by key.
type settings map[string]string

func readSettings(ctx context.Context, user git) (settings, error) {
	records, err := user.list(ctx, "config", "--list", "-z")
	s := settings{}
	for _, record := range records {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		s[key] = value
	}
	return s, err
}

func (s settings) enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(s[key]))
}

// storeSettings is for the store alone. Snapshots must survive a power cut, as a run's history names them.
const storeSettings = `[core]
	bare = true
	hooksPath = /dev/null
	quotePath = false
	safecrlf = false
	fsync = loose-object
	fsyncMethod = batch
	excludesFile = /dev/null
[checkout]
	workers = 0
[gc]
	auto = 0
`

// inherited are the settings that decide what a file on disk becomes in git, and who the agent commits as.
var inherited = regexp.MustCompile(`^(core\.(autocrlf|eol|ignorecase|precomposeunicode|attributesfile)|user\.(name|email)|filter\..+\..+)$`)

// shared is the configuration that the store and every private .git start from.
func (s settings) shared(repoRoot string, idLength int) string {
	var b strings.Builder
	set := func(key, value string) {
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
		dot := strings.LastIndexByte(key, '.')
		section, sub, hasSub := strings.Cut(key[:dot], ".")
		if hasSub {
			section += ` "` + escape(sub) + `"`
		}
		fmt.Fprintf(&b, "[%s]\n\t%s = \"%s\"\n", section, key[dot+1:], escape(value))
	}
	set("core.repositoryformatversion", "1")
	set("commit.gpgsign", "false") // a child's own commits are never delivered, and it cannot reach the user's key
	if idLength == sha256Length {
		set("extensions.objectformat", "sha256")
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if !inherited.MatchString(key) {
			continue
		}
		value := s[key]
		if name, ok := filterCommand(key); ok && name != "lfs" && value != "" {
			value = asTheUser(repoRoot, value)
		}
		set(key, value)
	}
	// An .lfsconfig must not make us download. A large file that the user has not fetched stays a pointer.
	set("lfs.url", "file://"+os.DevNull)
	set("lfs.skipdownloaderrors", "true")
	return b.String()
}

// filterCommand returns the filter whose command a key sets.
func filterCommand(key string) (name string, ok bool) {
	name, ok = strings.CutPrefix(key, "filter.")
	kind := filepath.Ext(name)
	return strings.TrimSuffix(name, kind), ok && (kind == ".clean" || kind == ".smudge" || kind == ".process")
}

// asTheUser makes a filter run in the user's checkout. There it finds its keys, and a script that it names
// is the user's copy, not one that the agent may have rewritten.
func asTheUser(repoRoot, command string) string {
	quoted := proc.Quote(repoRoot)
	return "cd " + quoted + " || exit; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM; " + command
}

// promisor is the remote from which a partial clone gets what it lacks, or "".
func (s settings) promisor() string {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if name, ok := strings.CutSuffix(key, ".promisor"); ok && s.enabled(key) {
			return strings.TrimPrefix(name, "remote.")
		}
	}
	return s["extensions.partialclone"]
}

// excludes is the content of the user's personal ignore file.
func (s settings) excludes(repoRoot string) string {
	home := os.Getenv("HOME")
	standard := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	path := cmp.Or(s["core.excludesfile"], standard)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(home, rest)
	}
	return readIfThere(absoluteFrom(repoRoot, path))
}

// largeFiles is the folder in which git-lfs keeps the content of the user's files.
func (s settings) largeFiles(dirs gitDirs) string {
	return filepath.Join(absoluteFrom(dirs.common, cmp.Or(s["lfs.storage"], "lfs")), "objects")
}

func absoluteFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var plainProgram = regexp.MustCompile(`^[\w.+-]+$`)

// checkFilters refuses a base that needs a filter whose program is missing, before anything is checked out.
func (w *Workspace) checkFilters(ctx context.Context, s settings) error {
	for key, command := range s {
		name, ok := filterCommand(key)
		program, _, _ := strings.Cut(command, " ")
		if !ok || !s.enabled("filter."+name+".required") || !plainProgram.MatchString(program) {
			continue
		}
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		err := w.git.run(ctx, "grep", "-q", "-w", "-F", "filter="+name, w.manifest.Base, "--", ":(glob)**/.gitattributes")
		if err == nil {
			return fmt.Errorf("this repository needs the git filter %q, but %s is not on PATH; install it", name, program)
		}
		if !saidNo(err) {
			return err
		}
	}
	return nil
}
