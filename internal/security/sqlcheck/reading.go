package sqlcheck

import (
	"errors"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

var errUnclearStart = errors.New("it does not start with a plain keyword, " +
	"or a comment before that is nested, is a hint, has a variable or ends in a backslash")

var plainKeyword = regexp.MustCompile(`^(?:[A-Za-z_]+(?:$|[^$\w])|\()`)

// afterComments returns the statement from its first word or bracket on, if every engine skips the
// same text before that.
func afterComments(sql string) (string, error) {
	for {
		sql = strings.TrimLeft(sql, " \t\r\n\uFEFF")
		if plainKeyword.MatchString(sql) {
			return sql, nil
		}
		comment := leadingComment(sql)
		if comment == "" || isDisputedComment(comment) {
			return "", errUnclearStart
		}
		sql = sql[len(comment):]
	}
}

// leadingComment returns the comment at the start of sql, up to the first place where it could end.
// It is empty if there is none.
func leadingComment(sql string) string {
	if strings.HasPrefix(sql, "--") {
		return sql[:max(0, strings.IndexAny(sql, "\r\n"))]
	}
	rest, isBlock := strings.CutPrefix(sql, "/*")
	if !isBlock {
		return ""
	}
	end := strings.Index(rest, "*/")
	if end < 0 {
		return ""
	}
	return sql[:end+len("/**/")]
}

// isDisputedComment reports whether some engine might not take the whole comment for one, or might take more.
func isDisputedComment(text string) bool {
	switch {
	case strings.Contains(text, "${"):
		return true
	case strings.HasPrefix(text, "--"):
		// Spark goes on with the next line.
		return strings.HasSuffix(text, `\`)
	}
	return strings.HasPrefix(text, "/*+") || strings.Contains(text[2:], "/*")
}

// statementEnd is what may follow a statement.
const statementEnd = "; \t\r\n"

// reading is a statement as the checks see it. Nothing that any engine takes for SQL is missing from it.
type reading struct {
	// tokens yields no blanks.
	tokens iter.Seq[sqltext.Token]
	// exact is false where the insides of strings and comments had to be taken for SQL too.
	exact bool
}

func read(statement *parsed.Statement) (reading, error) {
	sql, err := afterComments(statement.Text())
	if err != nil {
		return reading{}, err
	}
	scanned := statement.Scanned(sqltext.Hive)
	exact := scanned.Err() == nil && !isDisputed(scanned)
	if !exact {
		return reading{tokens: wordsAndSigns(strings.TrimRight(sql, statementEnd))}, nil
	}
	return reading{tokens: scanned.NonBlank(), exact: true}, nil
}

// isDisputed looks for what engines, or their settings, split in different ways: escapes, other kinds of comment
// and of quote, and characters that only some take for a space. It leaves the blanks at the start to afterComments.
func isDisputed(scanned *sqltext.Scanned) bool {
	var previous sqltext.Token
	for token := range scanned.All() {
		isLeadingBlank := token.IsBlank() && previous.Kind == 0
		if isLeadingBlank {
			continue
		}
		if isDisputedToken(previous, token) {
			return true
		}
		previous = token
	}
	return false
}

func isDisputedToken(previous, token sqltext.Token) bool {
	switch token.Kind {
	case sqltext.Comment:
		// Flink takes a slash that touches a comment for the start of its own kind.
		return isDisputedComment(token.Text) || previous.IsAny("/", "*")
	case sqltext.String, sqltext.QuotedName:
		return strings.Contains(token.Text, `\`)
	case sqltext.Symbol:
		return token.IsAny("$", `\`) || token.Is("/") && previous.Is("/")
	}
	return strings.ContainsFunc(token.Text, isInvisible)
}

func isInvisible(r rune) bool { return r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) }

// wordsAndSigns yields each ASCII word of sql, and each other visible character, paying no heed to quotes or comments.
// A word does not start with a digit, because Hive reads 1.0BDINSERT as a number and a keyword.
func wordsAndSigns(sql string) iter.Seq[sqltext.Token] {
	return func(yield func(sqltext.Token) bool) {
		for rest := sql; rest != ""; {
			first, size := utf8.DecodeRuneInString(rest)
			if startsWord(first) {
				size = len(rest) - len(strings.TrimLeftFunc(rest, continuesWord))
			}
			isVisible := unicode.In(first, unicode.L, unicode.M, unicode.N, unicode.P, unicode.S)
			if isVisible && !yield(sqltext.Verbatim(rest[:size])) {
				return
			}
			rest = rest[size:]
		}
	}
}

func startsWord(r rune) bool { return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func continuesWord(r rune) bool { return startsWord(r) || '0' <= r && r <= '9' }

// first returns up to count tokens from the start.
func (r reading) first(count int) sqltext.Tokens {
	var tokens sqltext.Tokens
	for token := range r.tokens {
		tokens = append(tokens, token)
		if len(tokens) == count {
			break
		}
	}
	return tokens
}
