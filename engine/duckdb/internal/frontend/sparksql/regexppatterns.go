package sparksql

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// regexpUse is what a function does with the matches. The more it does, the fewer patterns mean the same in RE2.
type regexpUse uint8

const (
	testsMatch regexpUse = iota
	readsMatches
	// cutsMatches is for replacing and splitting.
	cutsMatches
)

// search is a text and a pattern, on which DuckDB finds what Java does. Either fails where that is not certain.
type search struct {
	text, pattern expr
	// tree is nil for a pattern that is not constant.
	tree *syntax.Regexp
}

// wideCharacters are those that Java counts as two.
const wideCharacters = `[\x{10000}-\x{10FFFF}]`

func newSearch(text, pattern expr, use regexpUse) search {
	written, isConstant := pattern.text()
	if isFoldable(pattern) {
		return search{text: text, pattern: refuseUnfolded()}
	}
	if !isConstant {
		return checkedSearch(text, pattern, use)
	}
	r := regexpReader{rest: written, onlyTests: use == testsMatch}
	r.read()
	if r.err != nil {
		return search{text: text, pattern: expr{err: r.err}}
	}
	tree, err := syntax.Parse(r.out.String(), syntax.Perl)
	if err != nil {
		return search{text: text, pattern: invalid("The regular expression %q cannot be read: %v", written, err)}
	}
	if use != testsMatch && hasPart(tree, repeatsNothing) {
		return search{text: text, pattern: refuse("repeating what can be empty, in the regular expression %q", written)}
	}
	if use != testsMatch && canBeEmpty(tree) && !isAnchored(tree) {
		r.doubts = append(r.doubts, wideCharacters) // Java finds an empty match between their halves.
	}
	return search{withoutDoubts(text, r.doubts...), stringLiteral(r.out.String()), tree}
}

// refuseUnfolded makes translateCall compute a constant expression, and try again with its literal.
func refuseUnfolded() expr { return refuse("so long a constant") }

// withoutDoubts fails for a text that matches one of the patterns.
func withoutDoubts(text expr, doubts ...string) expr {
	if len(doubts) == 0 {
		return text
	}
	return sql(String, "CASE WHEN regexp_matches($1, $2) THEN "+doubtfulText+" ELSE $1 END",
		text, stringLiteral(strings.Join(slices.Compact(doubts), "|")))
}

const doubtfulText = "error('tailgate.dialect=spark does not support this regular expression on the text ' || " +
	"to_json($1[:100]) || ', whose line breaks or characters outside ASCII Java treats differently')"

// plainRegexp matches the patterns that need no translation: characters, simple classes, anchors, counts, and groups
// that are not repeated.
const (
	plainEscape = `\\[dDwWsS[:punct:] ]`
	plainClass  = `\[\^?(?:\w-\w|[^\\\[\]&^-]|` + plainEscape + `)+-?\]`
	plainCount  = `(?:[*+?]|\{(?:0|[1-9]\d*)(?:,(?:[1-9]\d*)?)?\})\??`
	plainRegexp = `(?:(?:[^\\\[(){*+?|^$]|` + plainEscape + `|` + plainClass + `)(?:` + plainCount + `)?|` +
		`\((?:\?:)?|\)\??|[|^$])*`
)

// checkedSearch is for a pattern that is not constant, and so is checked for each row.
func checkedSearch(text, pattern expr, use regexpUse) search {
	isUnfit := "NOT regexp_full_match($1, $2)"
	if use != testsMatch {
		isUnfit += " OR regexp_matches('', $1)"
	}
	if use == cutsMatches {
		isUnfit += ` OR regexp_matches($1, '(?:^|[^\[\\])\^|\\\\\^|\\\[\^')`
	}
	if text.has(volatile) || pattern.has(volatile) {
		return search{text: text, pattern: refuse("a regular expression that is not constant, with a random value")}
	}
	return search{
		text: sql(String, `CASE WHEN regexp_matches($1, '[\x0B`+lineEnds+`]') AND regexp_matches($2, '[.$]|\\[sS]') THEN `+
			doubtfulText+" ELSE $1 END", text, pattern),
		pattern: sql(String, "CASE WHEN "+isUnfit+" THEN error('tailgate.dialect=spark does not support the regular "+
			"expression ' || $1 || ' unless it is a constant') ELSE $1 END", pattern, stringLiteral(plainRegexp)),
	}
}

func hasPart(tree *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(tree) || slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasPart(sub, test) })
}

// repeatsNothing reports whether a part repeats what can be empty. Java and RE2 end such a loop differently.
func repeatsNothing(part *syntax.Regexp) bool {
	isLoop := part.Op == syntax.OpStar || part.Op == syntax.OpPlus || part.Op == syntax.OpRepeat
	return isLoop && canBeEmpty(part.Sub[0])
}

func isCharacter(part *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL},
		part.Op)
}

// looksBack reports whether a part depends on the text before it.
func looksBack(part *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpBeginText, syntax.OpBeginLine, syntax.OpWordBoundary}, part.Op)
}

func canBeEmpty(tree *syntax.Regexp) bool {
	switch {
	case tree.Op == syntax.OpStar, tree.Op == syntax.OpQuest, tree.Op == syntax.OpRepeat && tree.Min == 0:
		return true
	case tree.Op == syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, canBeEmpty)
	}
	return !isCharacter(tree) && !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
}

// isAnchored reports whether every match starts where the text does.
func isAnchored(tree *syntax.Regexp) bool {
	if tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture {
		return isAnchored(tree.Sub[0])
	}
	return tree.Op == syntax.OpBeginText
}
