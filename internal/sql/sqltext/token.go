package sqltext

import (
	"slices"
	"strings"
)

// Kind classifies a token.
type Kind uint8

// The kinds of token. The zero Kind stands for the end of the statement.
const (
	Word Kind = iota + 1
	QuotedName
	String
	Number
	Symbol
	Comment
	Space
)

// Token is one lexical unit.
type Token struct {
	Kind Kind
	// Text is the token as written.
	Text string
	// Value is Text without its quotes and with its escapes decoded.
	Value string
}

// Verbatim returns a token that is spelled as the given SQL, for any engine.
func Verbatim(sql string) Token { return Token{Kind: Symbol, Text: sql, Value: sql} }

// Is reports whether t is the given keyword, in any letter case, or the given symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Text, text)
}

// IsAny reports whether t is one of the keywords or symbols.
func (t Token) IsAny(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

// StartsQuery reports whether a query can start with t, on any of the engines.
// After WITH or FROM a write may still follow.
func (t Token) StartsQuery() bool {
	return t.IsAny("SELECT", "WITH", "FROM", "VALUES", "TABLE", "SUMMARIZE", "PIVOT", "UNPIVOT", "(")
}

// StartsWrite reports whether t starts a statement that changes a table's rows.
func (t Token) StartsWrite() bool { return t.IsAny("INSERT", "UPDATE", "DELETE", "MERGE") }

// IsName reports whether t can name a table or a column.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// IsBlank reports whether t is white space or a comment.
func (t Token) IsBlank() bool { return t.Kind == Space || t.Kind == Comment }

// IsHint reports whether t is a comment of the form /*+ ... */.
func (t Token) IsHint() bool { return t.Kind == Comment && strings.HasPrefix(t.Text, hintStart) }

func (t Token) isQuoted() bool { return t.Kind == String || t.Kind == QuotedName }

// nesting is 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0.
func (t Token) nesting() int {
	if t.Kind != Symbol {
		return 0
	}
	switch t.Text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}
