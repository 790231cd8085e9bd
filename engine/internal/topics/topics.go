// Package topics holds a remote engine's statements to the user's Kafka topics, as far as a statement names them.
// A table that a backend's catalog already has is beyond its sight.
package topics

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// These are the options of Flink's, Spark's and Hive's connectors.
var (
	naming    = []string{"topic", "subscribe", "kafka.topic"}
	selecting = []string{"topic-pattern", "subscribepattern", "assign", "stream-ids", "stream-pattern"}
)

var beforeOptions = []string{"WITH", "OPTIONS", "SET", "TBLPROPERTIES", "SERDEPROPERTIES"}

// Check takes the tokens that the backend gets. A table that is declared can be written, so anything but a query needs that right.
func Check(info engine.SessionInfo, statement sqltext.Tokens) error {
	if info.MayUseTopic == nil {
		return nil
	}
	r := statement.Reader()
	write := !r.AcceptAny("SELECT", "WITH", "TABLE", "(") || statement.Contains("INSERT")
	for r = statement.Reader(); !r.Done(); {
		token := r.Next()
		if token.Is("U") && r.Peek().Is("&") {
			return notPlain(info)
		} else if !token.IsName() || !slices.Contains(beforeOptions, strings.ToUpper(token.Value)) {
			continue
		}
		ahead := r
		options, _ := ahead.Group()
		for _, option := range options.Elements() {
			if err := checkOption(info, option.Reader(), write); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkOption(info engine.SessionInfo, option sqltext.Reader, write bool) error {
	key := strings.Join(option.Path(), ".")
	if key == "" {
		key = option.Next().Value
	}
	key = strings.ToLower(strings.TrimSpace(key))
	hasSign := option.Accept("=")
	value := option.Next()
	isPlain := value.Kind == sqltext.String && option.Done()
	switch {
	// A key in pieces, or with a prefix as in N'topic', could be any.
	case slices.Contains(selecting, key), !isPlain && slices.Contains(naming, key), !hasSign && !isPlain && value.Kind == sqltext.String:
		return notPlain(info)
	case !slices.Contains(naming, key):
		return nil
	}
	for topic := range strings.FieldsFuncSeq(value.Value, func(r rune) bool { return r == ';' || r == ',' }) {
		if topic = strings.TrimSpace(topic); !info.MayUseTopic("", topic, write) {
			return engine.Errorf(engine.Denied, "%s may not %s the topic %q; see access.rules", info.User, map[bool]string{false: "read", true: "declare or write"}[write], topic)
		}
	}
	return nil
}

func notPlain(info engine.SessionInfo) error {
	return engine.Errorf(engine.Denied, "%s may use only some topics, and must write options plainly and name each topic in one; see access.rules", info.User)
}
