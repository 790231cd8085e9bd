package engine

import (
	"strings"
	"unicode"
)

// Pattern matches names as JDBC's search patterns do, in any letter case:
// % is any text, _ is any character, and a backslash makes the next character literal.
// Some clients write * or .* for %, and those are accepted. The empty pattern matches everything.
type Pattern string

// In a compiled pattern these stand for the wildcards. Every other rune stands for itself.
const (
	anyText      rune = -1
	anyCharacter rune = -2
)

var wildcardEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`, `*`, `\*`)

// Literal returns the pattern that matches only name.
func Literal(name string) Pattern { return Pattern(wildcardEscaper.Replace(name)) }

// Matches reports whether the pattern matches the whole of name.
func (p Pattern) Matches(name string) bool {
	if p == "" {
		return true
	}
	pattern := p.compile()
	text := []rune(name)
	inPattern, inText := 0, 0
	// On a mismatch the latest % takes one more character, and matching starts again from these two places.
	afterWildcard, afterTaken := -1, 0
	for inText < len(text) {
		hasMore := inPattern < len(pattern)
		switch {
		case hasMore && pattern[inPattern] == anyText:
			inPattern++
			afterWildcard, afterTaken = inPattern, inText
		case hasMore && (pattern[inPattern] == anyCharacter || pattern[inPattern] == unicode.ToLower(text[inText])):
			inPattern++
			inText++
		case afterWildcard >= 0:
			afterTaken++
			inPattern, inText = afterWildcard, afterTaken
		default:
			return false
		}
	}
	for inPattern < len(pattern) && pattern[inPattern] == anyText {
		inPattern++
	}
	return inPattern == len(pattern)
}

// Like spells the pattern for SQL's LIKE with a backslash as the escape, in lower case.
func (p Pattern) Like() string {
	if p == "" {
		return "%"
	}
	var like strings.Builder
	for _, c := range p.compile() {
		switch c {
		case anyText:
			like.WriteByte('%')
		case anyCharacter:
			like.WriteByte('_')
		case '%', '_', '\\':
			like.WriteString(`\` + string(c))
		default:
			like.WriteRune(c)
		}
	}
	return like.String()
}

// compile returns the pattern in lower case, with its escapes resolved and its wildcards marked.
func (p Pattern) compile() []rune {
	source := []rune(string(p))
	compiled := make([]rune, 0, len(source))
	for i := 0; i < len(source); i++ {
		hasNext := i+1 < len(source)
		c := source[i]
		switch {
		case c == '\\' && hasNext:
			i++
			compiled = append(compiled, unicode.ToLower(source[i]))
		case c == '.' && hasNext && source[i+1] == '*':
			// The star that follows stands for both.
		case c == '%' || c == '*':
			compiled = append(compiled, anyText)
		case c == '_':
			compiled = append(compiled, anyCharacter)
		default:
			compiled = append(compiled, unicode.ToLower(c))
		}
	}
	return compiled
}
