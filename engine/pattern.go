package engine

import (
	"strings"
	"unicode"
)

// Pattern matches names as JDBC's search patterns do, in any letter case:
// % is any text, _ is any character, and a backslash makes the next character literal.
// Some clients write * or .* for %, and those are accepted. The empty pattern matches everything.
type Pattern string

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
	pattern, text := p.compile(), []rune(name)
	// On a mismatch, the latest % takes one more character.
	next, afterWildcard, retryFrom := 0, -1, 0
	for i := 0; i < len(text); {
		switch {
		case next < len(pattern) && pattern[next] == anyText:
			next++
			afterWildcard, retryFrom = next, i
		case next < len(pattern) && (pattern[next] == anyCharacter || pattern[next] == unicode.ToLower(text[i])):
			next++
			i++
		case afterWildcard >= 0:
			retryFrom++
			next, i = afterWildcard, retryFrom
		default:
			return false
		}
	}
	for next < len(pattern) && pattern[next] == anyText {
		next++
	}
	return next == len(pattern)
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

func (p Pattern) compile() []rune {
	source := []rune(string(p))
	compiled := make([]rune, 0, len(source))
	for i := 0; i < len(source); i++ {
		hasNext := i+1 < len(source)
		switch c := source[i]; {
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
