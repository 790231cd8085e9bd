package sqltext

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const escapedQuote = `\'`

// contraction shows that a reading has ended a string in the middle of an English word.
var contraction = regexp.MustCompile(`^(?:t|s|ll|re|ve)\b`)

// MayHideEscape reports whether sql could hold a parameter that a Hive client inlined with \', and whose
// insides these rules would take for SQL. They must be rules without escapes.
func (rules Rules) MayHideEscape(sql string) bool {
	return strings.Contains(sql, escapedQuote) && rules.hasOtherReading(sql)
}

// MayHideTrailingBackslash reports whether sql could hold a parameter that ends with a backslash, which
// these rules would take for an escape. What lies between the parameters then becomes strings and they become SQL,
// and that reads to the end only if a comment or other quotes swallow the last apostrophe.
func (rules Rules) MayHideTrailingBackslash(sql string) bool {
	return strings.Contains(sql, escapedQuote) && rules.maySwallowApostrophe(sql) && rules.hasOtherReading(sql)
}

// parameterSizes returns each size that the string at the start of s could have if a client had inlined it,
// and how far it looked.
func parameterSizes(s string) (sizes []int, scanned int) {
	for scanned = 1; scanned < len(s); scanned++ {
		after, escaped := strings.CutPrefix(s[scanned:], escapedQuote)
		switch {
		case s[scanned] == '\'':
			return append(sizes, scanned+1), scanned
		// No statement has a word right after a parameter, and most apostrophes are followed by one.
		case escaped && !startsWord(after):
			sizes = append(sizes, scanned+len(escapedQuote))
		}
		if s[scanned] == '\\' {
			scanned++
		}
	}
	return sizes, scanned
}

func startsWord(s string) bool {
	first, size := utf8.DecodeRuneInString(s)
	return size > 0 && isWordPart(first)
}

// maySwallowApostrophe reports whether a comment or other quotes hold an apostrophe, after a string with \'.
// A backslash or a lexical error there counts too, since Spark has raw strings and comments that go on
// for another line.
func (rules Rules) maySwallowApostrophe(sql string) bool {
	scanned := rules.Scan(sql)
	afterEscape := false
	for token := range scanned.All() {
		if token.Text[0] == '\'' {
			afterEscape = afterEscape || strings.Contains(token.Text, escapedQuote)
		} else if afterEscape && strings.ContainsAny(token.Text, `'\`) {
			return true
		}
	}
	return afterEscape && scanned.Err() != nil
}

// hasOtherReading reports whether sql can be read to its end with a string that a client could have inlined,
// and to which the rules give another size.
func (rules Rules) hasOtherReading(sql string) bool {
	const byTheRules, otherwise = 1, 2
	// reached marks the offsets at which a token starts, under each kind of reading.
	reached := make([]uint8, len(sql)+1)
	reached[0] = byTheRules
	// Text that is made to be read in very many ways is refused rather than worked through.
	budget := 256 * len(sql)
	for offset := 0; offset < len(sql) && budget >= 0; offset++ {
		// No engine takes a backslash outside a string.
		if reached[offset] == 0 || sql[offset] == '\\' {
			continue
		}
		token, problem := rules.next(sql[offset:])
		end := offset + len(token.Text)
		budget -= len(token.Text)
		if problem != nil {
			budget -= len(sql) - offset
		} else if token.Kind != String || !contraction.MatchString(sql[end:]) {
			reached[end] |= reached[offset]
		}
		if sql[offset] != '\'' {
			continue
		}
		sizes, scanned := parameterSizes(sql[offset:])
		budget -= scanned
		for _, size := range sizes {
			// A doubled quote comes from the statement's author, not from a client.
			if size != len(token.Text) && !strings.HasPrefix(sql[offset+size:], "'") {
				reached[offset+size] |= otherwise
			}
		}
	}
	return budget < 0 || reached[len(sql)]&otherwise != 0
}
