package agent

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestLastJSON(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "",
		"func f() { return }":                   "",
		`{"a": 1} then {"b": {"c": 2}} bye`:     `{"b": {"c": 2}}`,
		"Here:\r\n```json\r\n{\"a\": 1}\r\n```": `{"a": 1}`,
		`if x { say "hi {"a": "}"}`:             `{"a": "}"}`,
		`{{"a": 1}}`:                            `{"a": 1}`,
		`{"a" {"b": 1}`:                         `{"b": 1}`,
		"{\"open\n{\"a\": 1}":                   `{"a": 1}`,
		`{"outer": {"verdict": "pass"}, "cut`:   "",
		`{"outer": {"verdict": "pass"},}`:       "",
	} {
		got, found := LastJSON(text)
		assert.Equal(t, want, string(got), text)
		assert.Equal(t, want != "", found, text)
	}
}

func TestLastJSONFindsTheAnswerAfterAnyChatter(t *testing.T) {
	chatter := rapid.SliceOf(rapid.SampledFrom([]string{"{", "}", `"`, ":", "[", `\`, `{"a":1}`, "```", "\n", " ", "é", "1"}))
	rapid.Check(t, func(t *rapid.T) {
		answer, err := json.MarshalIndent(rapid.MapOf(rapid.String(), rapid.MapOf(rapid.String(), rapid.String())).Draw(t, "answer"), "", " ")
		require.NoError(t, err)
		before := strings.Join(chatter.Draw(t, "chatter"), "")
		if found, ok := LastJSON(before); ok {
			require.True(t, json.Valid(found) && strings.Contains(before, string(found)))
		}
		got, _ := LastJSON(before + "\nMy answer:\n```json\n" + string(answer) + "\n```\nThat is {all}.")
		require.Equal(t, string(answer), string(got))
	})
}

// Any of these would take hours if each brace were tried to the end of the text.
func TestLastJSONOnTextMadeOfBeginnings(t *testing.T) {
	for _, piece := range []string{"{", `{"a":`, `{"`, `{"a":[`, `{ `} {
		got, _ := LastJSON(strings.Repeat(piece, 1<<18) + "\nx\n" + `{"a": 1}`)
		assert.JSONEq(t, `{"a": 1}`, string(got), piece)
	}
}
