package secret

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// gitLocation lists the variables that would point a child's git at another repository than the one it is in.
var gitLocation = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE",
	"GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE",
	"GIT_WORK_TREE",
}

// providers are the prefixes of the variables in which model providers' keys are kept.
var providers = []string{
	"ANTHROPIC_", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_", "CEREBRAS_", "CLAUDE_", "CODEX_", "COHERE_",
	"DASHSCOPE_", "DEEPSEEK_", "FIREWORKS_", "GEMINI_", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_", "GROQ_",
	"MINIMAX_", "MISTRAL_", "MOONSHOT_", "OPENAI_", "OPENCODE_", "OPENROUTER_", "PERPLEXITY_", "TOGETHER_",
	"XAI_", "ZHIPU_",
}

// ForAgents returns env without what no child may see: the way into Temporal, the state directory, and
// whatever redirects git. The result is never nil, which a runner would take for "inherit".
func ForAgents(env []string) []string {
	return without(env, func(name string) bool {
		return strings.HasPrefix(name, "TEMPORAL_") || name == "DUALRING_HOME" || slices.Contains(gitLocation, name)
	})
}

// ForGates is ForAgents without model providers' keys and the named variables, as gates run code that an
// agent wrote.
func ForGates(env []string, keyNames ...string) []string {
	return without(ForAgents(env), func(name string) bool {
		ofProvider := slices.ContainsFunc(providers, func(p string) bool { return strings.HasPrefix(name, p) })
		return ofProvider && secretName.MatchString(name) || slices.Contains(keyNames, name)
	})
}

func without(env []string, drop func(name string) bool) []string {
	kept := make([]string, 0, len(env))
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); !drop(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

var (
	secretName = regexp.MustCompile(`(?i)(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?|AUTHORIZATION)(_|$)` +
		`|(^|_)(KEYS?|PASS|PAT|AUTH|COOKIE|HEADERS)(_|$)|_PWD$`)
	// aboutSecret matches names such as SSH_AUTH_SOCK, which say where or what a secret is.
	aboutSecret = regexp.MustCompile(`(?i)_(SOCK|FILE|PATH|DIR|URL|NAME|TYPE|MODE|METHOD|ENV|USER|USERNAME)$|^GIT_CONFIG_KEY_`)
)

// isSecret judges a variable by its name. A path to a key file is no secret itself.
func isSecret(name, value string) bool {
	if !secretName.MatchString(name) || aboutSecret.MatchString(name) {
		return false
	}
	if filepath.IsAbs(value) {
		_, err := os.Lstat(value)
		return err != nil
	}
	return true
}
