package sqltext

import (
	"strings"
	"unicode"
)

// FoldName gives the same text for the names that DuckDB takes for one. It ignores letter case only in ASCII.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, name)
}
