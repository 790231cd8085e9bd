package flinkddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// AddOptions returns a declaration that Parse has read, with more options after its own. The rest of the text stays
// as it was written.
func AddOptions(body string, options map[string]string) string {
	tokens, _ := sqltext.Lex(body) // Parse has lexed it.
	// The declaration's last string is the value of its last option.
	end, offset := 0, 0
	for _, token := range tokens {
		offset += len(token.Text)
		if token.Kind == sqltext.String {
			end = offset
		}
	}
	separator := ", "
	if strings.Contains(body, "\n") {
		separator = ",\n  "
	}
	var added strings.Builder
	for _, key := range slices.Sorted(maps.Keys(options)) {
		added.WriteString(separator + sqltext.Hive.QuoteString(key) + "=" + sqltext.Hive.QuoteString(options[key]))
	}
	return body[:end] + added.String() + body[end:]
}
