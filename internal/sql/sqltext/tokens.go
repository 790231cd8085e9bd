package sqltext

import (
	"slices"
	"strings"
)

// Tokens is a run of tokens, such as one statement or a part of one.
type Tokens []Token

// Split cuts tokens at semicolons and drops empty statements. Each statement is without its semicolon
// and the blanks around it, other than a hint at its end.
// rest is what follows the last semicolon, untrimmed; it is not among the statements.
func Split(tokens []Token) (statements []Tokens, rest Tokens) {
	start := 0
	for i, token := range tokens {
		if !token.Is(";") {
			continue
		}
		statement := Tokens(tokens[start:i]).trimToHint()
		if len(statement) > 0 {
			statements = append(statements, statement)
		}
		start = i + 1
	}
	return statements, tokens[start:]
}

// Statements is Split for a whole script, whose last statement needs no semicolon.
func Statements(tokens []Token) []Tokens {
	statements, rest := Split(tokens)
	last := rest.trimToHint()
	if len(last) > 0 {
		statements = append(statements, last)
	}
	return statements
}

// Parse lexes a whole script by Hive's rules, and returns its statements.
func Parse(script string) ([]Tokens, error) {
	tokens, err := Lex(script)
	if err != nil {
		return nil, err
	}
	return Statements(tokens), nil
}

// Trim drops the blanks at both ends.
func (ts Tokens) Trim() Tokens {
	for len(ts) > 0 && ts[0].IsBlank() {
		ts = ts[1:]
	}
	for len(ts) > 0 && ts[len(ts)-1].IsBlank() {
		ts = ts[:len(ts)-1]
	}
	return ts
}

// trimToHint is Trim, but keeps a hint at the end, since that says how the table before it is read.
func (ts Tokens) trimToHint() Tokens {
	start := slices.IndexFunc(ts, func(t Token) bool { return !t.IsBlank() })
	if start < 0 {
		return nil
	}
	end := len(ts)
	for ts[end-1].IsBlank() && !ts[end-1].IsHint() {
		end--
	}
	return ts[start:end]
}

// Text returns the tokens as they were written.
func (ts Tokens) Text() string {
	var text strings.Builder
	for _, token := range ts {
		text.WriteString(token.Text)
	}
	return text.String()
}

// Contains reports whether any of the keywords occurs among the tokens.
func (ts Tokens) Contains(keywords ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return t.IsAny(keywords...) })
}

// Outermost returns the tokens outside all parentheses.
func (ts Tokens) Outermost() (outermost Tokens) {
	depth := 0
	for _, token := range ts {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0:
			outermost = append(outermost, token)
		}
	}
	return outermost
}

// Replace overwrites each token that is not blank with what change makes of it, given its neighbours.
func (ts Tokens) Replace(change func(previous, token Token, after Reader) Token) Tokens {
	var previous Token
	for i, token := range ts {
		if token.IsBlank() {
			continue
		}
		ts[i] = change(previous, token, ts[i+1:].Reader())
		previous = token
	}
	return ts
}

// Elements cuts a list at the commas outside all brackets. The elements share the list's tokens.
func (ts Tokens) Elements() (elements []Tokens) {
	depth, start := 0, 0
	for i, token := range ts {
		depth += token.nesting()
		if depth == 0 && token.Is(",") {
			elements = append(elements, ts[start:i].Trim())
			start = i + 1
		}
	}
	if start < len(ts) {
		elements = append(elements, ts[start:].Trim())
	}
	return elements
}
