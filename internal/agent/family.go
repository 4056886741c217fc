package agent

import (
	"strings"
	"unicode"
)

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
