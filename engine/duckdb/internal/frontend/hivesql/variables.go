package hivesql

import (
	"regexp"
	"slices"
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

// Substitute replaces each ${name}. Unlike in Hive, a value can neither end the quotes around it nor open others,
// so a parameter that holds a reference stays a string. In quotes an unknown name stays as it is, and elsewhere it is an error.
func Substitute(rules sqltext.Rules, sql string, lookUp func(name string) (string, bool)) (string, error) {
	tokens, err := rules.Lex(sql)
	if err != nil {
		return "", engine.Errorf(engine.Invalid, "Syntax error: %w", err)
	}
	growth := 0
	valueOf := func(text string) (string, bool) {
		value, known := lookUp(sqltext.BareKey(text[2 : len(text)-1]))
		if growth += len(value); !known || growth > maxGrowth {
			return text, known
		}
		return value, true
	}
	var out strings.Builder
	offset, resume := 0, 0
	for _, token := range tokens {
		start := offset
		if offset += len(token.Text); start < resume {
			continue
		}
		text := token.Text
		if token.Kind == sqltext.String || token.Kind == sqltext.QuotedName {
			text = substituteQuoted(rules, token, valueOf)
		} else if found := referenceAt(token, sql[start:]); found != "" {
			if text, err = bareValue(rules, found, valueOf); err != nil {
				return "", err
			}
			resume = start + len(found)
		}
		// A value must not start a comment together with its neighbour.
		if sofar := out.String(); sofar != "" && text != "" && slices.Contains([]string{"--", "/*"}, sofar[len(sofar)-1:]+text[:1]) {
			out.WriteByte(' ')
		}
		out.WriteString(text)
	}
	if growth > maxGrowth {
		return "", engine.Errorf(engine.Exhausted, "The statement's variables add up to more than %d MiB", maxGrowth>>20)
	}
	return out.String(), nil
}

func referenceAt(token sqltext.Token, rest string) string {
	if !token.Is("$") {
		return ""
	}
	return leadingReference.FindString(rest)
}

func substituteQuoted(rules sqltext.Rules, token sqltext.Token, valueOf func(string) (string, bool)) string {
	switch value := reference.ReplaceAllStringFunc(token.Value, func(found string) string {
		value, _ := valueOf(found)
		return value
	}); {
	case value == token.Value:
		return token.Text
	case token.Kind == sqltext.String:
		return rules.QuoteString(value)
	default:
		return rules.QuoteName(value)
	}
}

func bareValue(rules sqltext.Rules, found string, valueOf func(string) (string, bool)) (string, error) {
	value, known := valueOf(found)
	if !known {
		return "", engine.Errorf(engine.Invalid, "The variable %s is not set", found)
	}
	tokens, err := rules.Lex(value)
	if err != nil || slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Kind == sqltext.Comment }) {
		return "", engine.Errorf(engine.Invalid, "The value of %s has a comment or an open quote, so it can stand only inside quotes", found)
	}
	return value, nil
}
