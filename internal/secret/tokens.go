package secret

import "strings"

// Token is a credential of a well-known kind.
type Token struct{ Prefix, Value string }

var kinds = New(nil)

// Tokens returns the credentials in text that a provider's prefix gives away. Passwords in URLs and
// JSON web tokens are left out: they are worth redacting, but source code is full of harmless ones.
func Tokens(text []byte) []Token {
	var tokens []Token
	for _, s := range kinds.find(text) {
		for _, p := range shapes {
			prefix, value := string(p.prefix), string(text[s.start:s.end])
			if prefix != "eyJ" && strings.HasPrefix(value, prefix) {
				tokens = append(tokens, Token{prefix, value})
				break
			}
		}
	}
	return tokens
}
