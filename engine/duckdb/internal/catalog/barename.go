package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// dottedTopic matches a dot and then the characters that Kafka allows in a topic's name.
var dottedTopic = regexp.MustCompile(`^\.[A-Za-z0-9._-]+$`)

// readTableName reads a table's name in a statement that only describes. It returns nil if no name comes next.
//
// After the schema of some topics, all up to the next blank is one name, dashes and dots included, because PyHive
// sends DESCRIBE kafka.web-app.logs without quotes. A query could not be read so, where a dash is a minus.
func (s *Session) readTableName(r *sqltext.Reader) []string {
	rest := r.Rest()
	end := slices.IndexFunc(rest, sqltext.Token.IsBlank)
	if end < 0 {
		end = len(rest)
	}
	isTopicSchema := func(schema clusterSchema) bool {
		return schema.hasTopics() && strings.EqualFold(schema.name(), rest[0].Value)
	}
	if end < 2 || !rest[0].IsName() || !slices.ContainsFunc(s.schemas, isTopicSchema) {
		return r.Path()
	}
	name := rest[1:end].Text()
	if !dottedTopic.MatchString(name) {
		return r.Path()
	}
	*r = rest[end:].Reader()
	return []string{rest[0].Value, name[1:]}
}
