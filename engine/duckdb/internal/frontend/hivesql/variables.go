package hivesql

import (
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// maxGrowth bounds what a statement gains from its variables.
const maxGrowth = 16 << 20

var (
	reference        = regexp.MustCompile(`\$\{[\w.:-]+\}`)
	leadingReference = regexp.MustCompile(`^` + reference.String())
)

// LookUp returns the value of a variable, if it is set.
type LookUp func(name string) (value string, ok bool)

// Substitute returns the text with each ${name} replaced. scanned is that text as the rules read it.
//
// Unlike in Hive, a value can neither end the quotes around it nor open others, so a parameter that holds a reference
// stays a string. In quotes an unknown name stays as it is, and elsewhere it is an error.
func Substitute(rules sqltext.Rules, scanned *sqltext.Scanned, lookUp LookUp) (string, error) {
	s := substitution{rules: rules, lookUp: lookUp}
	sql := scanned.Text()
	s.out.Grow(len(sql))
	// A bare reference is several tokens, which end at referenceEnd.
	offset, referenceEnd := 0, 0
	for token := range scanned.All() {
		start := offset
		offset += len(token.Text)
		switch {
		case start < referenceEnd:
		case token.Kind == sqltext.String || token.Kind == sqltext.QuotedName:
			s.write(s.substituteQuoted(token))
		case token.Is("$") && leadingReference.MatchString(sql[start:]):
			found := leadingReference.FindString(sql[start:])
			value, err := s.bareValue(found)
			if err != nil {
				return "", err
			}
			s.write(value)
			referenceEnd = start + len(found)
		default:
			s.write(token.Text)
		}
	}
	if s.growth > maxGrowth {
		return "", engine.Errorf(engine.Exhausted,
			"The statement's variables add up to more than %d MiB", maxGrowth>>20)
	}
	return s.out.String(), nil
}

// substitution is the state of one call of Substitute.
type substitution struct {
	rules  sqltext.Rules
	lookUp LookUp
	out    strings.Builder
	// growth is the size of all the values that were looked up.
	growth int
}

// write appends text, after a space if it would otherwise start a comment together with its neighbour.
func (s *substitution) write(text string) {
	written := s.out.String()
	startsLineComment := strings.HasSuffix(written, "-") && strings.HasPrefix(text, "-")
	startsBlockComment := strings.HasSuffix(written, "/") && strings.HasPrefix(text, "*")
	if startsLineComment || startsBlockComment {
		s.out.WriteByte(' ')
	}
	s.out.WriteString(text)
}

// valueOf returns what a reference stands for. That is the reference itself if it is unknown, or past maxGrowth.
func (s *substitution) valueOf(found string) (value string, isKnown bool) {
	name := strings.TrimSuffix(strings.TrimPrefix(found, "${"), "}")
	value, isKnown = s.lookUp(sqltext.BareKey(name))
	s.growth += len(value)
	if !isKnown || s.growth > maxGrowth {
		return found, isKnown
	}
	return value, true
}

// substituteQuoted returns the text of a string or a quoted name, with the references in it replaced.
func (s *substitution) substituteQuoted(token sqltext.Token) string {
	if !strings.Contains(token.Value, "${") {
		return token.Text
	}
	replaced := reference.ReplaceAllStringFunc(token.Value, func(found string) string {
		value, _ := s.valueOf(found)
		return value
	})
	switch {
	case replaced == token.Value:
		return token.Text
	case token.Kind == sqltext.String:
		return s.rules.QuoteString(replaced)
	}
	return s.rules.QuoteName(replaced)
}

// bareValue returns the value of a reference outside quotes, unless that would swallow the text after it.
func (s *substitution) bareValue(found string) (string, error) {
	value, isKnown := s.valueOf(found)
	if !isKnown {
		return "", engine.Errorf(engine.Invalid, "The variable %s is not set", found)
	}
	scanned := s.rules.Scan(value)
	if scanned.Err() != nil || hasComment(scanned) {
		return "", engine.Errorf(engine.Invalid,
			"The value of %s has a comment or an open quote, so it can stand only inside quotes", found)
	}
	return value, nil
}

func hasComment(scanned *sqltext.Scanned) bool {
	for token := range scanned.All() {
		if token.Kind == sqltext.Comment {
			return true
		}
	}
	return false
}
