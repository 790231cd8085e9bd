package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// Emit is the clause `EMIT CHANGES [LIMIT n]`, which asks for a query's answer to be kept up to date.
type Emit struct {
	// HasLimit says that the result ends after Limit rows of output, as in ksqlDB.
	// That is no top n, whose LIMIT comes before EMIT and stays in the query.
	HasLimit bool
	Limit    int64
}

// CutEmit returns one statement without the EMIT CHANGES that ends it, and without the blanks and semicolons around
// that. Hints stay. If there is no such clause, it returns the tokens as they are.
//
// The words are not reserved. In `SELECT * FROM emit changes` they are a table and its alias, and no clause.
func (ts Tokens) CutEmit() (statement Tokens, emit Emit, found bool) {
	rest := ts
	for rest.last().Is(";") {
		rest = rest.withoutLast()
	}
	limit, err := strconv.ParseInt(rest.last().Text, 10, 64)
	if err == nil && rest.withoutLast().endsWith("LIMIT") {
		emit = Emit{HasLimit: true, Limit: limit}
		rest = rest.withoutLast().withoutLast()
	}
	if !rest.endsWith("EMIT", "CHANGES") {
		return ts, Emit{}, false
	}
	rest = rest.withoutLast().withoutLast()
	if !rest.hasQuery() || rest.mayTakeAliasedName() {
		return ts, Emit{}, false
	}
	statement = slices.Clip(rest.trimToHint())
	for _, token := range ts[len(rest):] {
		if token.IsHint() {
			statement = append(statement, token)
		}
	}
	return statement, emit, true
}

// hasQuery reports whether a statement is a query or may have one inside. The value of a SET is only text.
func (ts Tokens) hasQuery() bool {
	r := ts.Reader()
	return r.Peek().StartsQuery() || !r.Peek().Is("SET") && ts.Contains("SELECT", "FROM")
}

// mayTakeAliasedName reports whether a name with an alias could complete the statement.
func (ts Tokens) mayTakeAliasedName() bool {
	if !ts.endsInClauseWithAliases() {
		return false
	}
	last, before := ts.last(), ts.withoutLast()
	switch {
	case last.Is("*"):
		// After an operand it multiplies. Elsewhere it stands for all columns.
		return !before.last().IsAny("SELECT", "DISTINCT", "ALL", ",", ".")
	case last.Is(")"):
		return ts.Outermost().endsWith("DISTINCT", "ON")
	case strings.HasPrefix(last.Text, hintStart):
		// An engine has made a token of a table's hint.
		return false
	case last.Kind == Symbol:
		return last.nesting() >= 0
	case before.last().IsAny(".", "AS"):
		return false
	}
	return ts.endsWith("AT", "TIME", "ZONE") || last.IsAny(
		"SELECT", "DISTINCT", "ALL", "RETURNING", "FROM", "JOIN", "USING", "ONLY", "PIVOT", "AS",
		"AND", "OR", "NOT", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP", "GLOB", "TO", "ESCAPE", "DIV", "COLLATE")
}

// endsInClauseWithAliases reports whether the last clause is a list of columns or of tables.
func (ts Tokens) endsInClauseWithAliases() bool {
	hasAliases := true
	var previous Token
	for r := ts.Outermost().Reader(); !r.Done(); {
		token := r.Next()
		switch {
		case previous.IsAny(".", "AS") && !token.Is("SELECT"), previous.Is("DISTINCT"):
			// A keyword is a name here, or a part of IS DISTINCT FROM.
		case token.IsAny("SELECT", "FROM", "RETURNING"):
			hasAliases = true
		case token.IsAny("WHERE", "HAVING", "LIMIT"), previous.IsAny("GROUP", "ORDER") && token.Is("BY"):
			hasAliases = false
		}
		previous = token
	}
	return hasAliases
}

// last returns the last token that is not blank, or the zero Token.
func (ts Tokens) last() Token {
	if end := len(ts.withoutLast()); end < len(ts) && !ts[end].IsBlank() {
		return ts[end]
	}
	return Token{}
}

// withoutLast returns the tokens before the last one that is not blank.
func (ts Tokens) withoutLast() Tokens {
	for i, token := range slices.Backward(ts) {
		if !token.IsBlank() {
			return ts[:i]
		}
	}
	return nil
}

// endsWith reports whether the last tokens that are not blank are the given keywords.
func (ts Tokens) endsWith(sequence ...string) bool {
	for _, text := range slices.Backward(sequence) {
		if !ts.last().Is(text) {
			return false
		}
		ts = ts.withoutLast()
	}
	return true
}
