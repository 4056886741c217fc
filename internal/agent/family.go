package agent

import (
	"cmp"
	"strings"
	"unicode"
)

// UnknownFamily is the family of an agent whose settings name neither a family nor a model that we know.
const UnknownFamily = "unknown"

// families maps the words in models' names to their makers.
var families = map[string]string{
	"claude": "anthropic", "opus": "anthropic", "sonnet": "anthropic", "haiku": "anthropic", "fable": "anthropic",
	"gpt": "openai", "chatgpt": "openai", "codex": "openai", "o": "openai",
	"gemini": "google", "gemma": "google",
	"mistral": "mistral", "mixtral": "mistral", "codestral": "mistral", "devstral": "mistral", "magistral": "mistral",
	"deepseek": "deepseek", "qwen": "qwen", "qwq": "qwen", "llama": "meta", "codellama": "meta",
	"grok": "xai", "kimi": "moonshot", "glm": "zhipu", "minimax": "minimax",
}

// FamilyOf returns the family that a model's name implies, or nothing. Whoever serves the model, as in
// "openai/claude-sonnet-5", does not count.
func FamilyOf(model string) string {
	name := strings.ToLower(model[strings.LastIndex(model, "/")+1:])
	for i, word := range strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		// A lone "o" is OpenAI's only at the start, as in o3.
		if family := families[word]; family != "" && (word != "o" || i == 0) {
			return family
		}
	}
	return ""
}

// SameFamily compares two families as people write them, so that "Claude" is "anthropic".
func SameFamily(a, b string) bool {
	return strings.EqualFold(cmp.Or(FamilyOf(a), a), cmp.Or(FamilyOf(b), b))
}
