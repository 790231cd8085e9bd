// Package topics keeps a remote engine's statements to the Kafka topics that their user may use.
//
// It sees the topics that a statement names in a connector's options, and not those of a table
// that a backend's catalog already has. [Check] is all of it.
package topics

import (
	"iter"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The options of Flink's, Spark's and Hive's Kafka connectors.
var (
	// topicOptions list topics by name.
	topicOptions = []string{"topic", "subscribe", "kafka.topic"}
	// selectorOptions choose topics in a way that cannot be checked here.
	selectorOptions = []string{"topic-pattern", "subscribepattern", "assign", "stream-ids", "stream-pattern"}
)

// optionKeywords are the words that a list of options can follow.
var optionKeywords = []string{"WITH", "OPTIONS", "SET", "TBLPROPERTIES", "SERDEPROPERTIES"}

// Statement gives the tokens that the backend gets. Both sqltext.Scanned and dialect.Statement do.
type Statement interface {
	NonBlank() iter.Seq[sqltext.Token]
	Tokens() sqltext.Tokens
}

// Check refuses a statement that names a topic which the user may not use, or that could hide one.
// A table that is declared can be written, so anything but a query needs the right to write.
func Check(info engine.SessionInfo, statement Statement) error {
	if info.MayUseTopic == nil || !mayNameTopics(statement) {
		return nil
	}
	tokens := statement.Tokens()
	write := !onlyReads(tokens)
	for r := tokens.Reader(); !r.Done(); {
		token := r.Next()
		if startsUnicodeString(token, r.Peek()) {
			return notPlainError(info)
		}
		if !startsOptions(token, r.Peek()) {
			continue
		}
		// r goes on inside the brackets, which may hold more lists.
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

// mayNameTopics reports whether Check has anything to look at. It saves listing the tokens of a long INSERT.
func mayNameTopics(statement Statement) bool {
	var previous sqltext.Token
	for token := range statement.NonBlank() {
		if startsUnicodeString(previous, token) || startsOptions(previous, token) {
			return true
		}
		previous = token
	}
	return false
}

// startsUnicodeString reports whether two tokens are the U& of a string whose escapes could spell any option.
func startsUnicodeString(token, next sqltext.Token) bool { return token.Is("U") && next.Is("&") }

// startsOptions reports whether two tokens are a keyword, quoted or not, and the bracket of its options.
func startsOptions(token, next sqltext.Token) bool {
	return next.Is("(") && token.IsName() && slices.Contains(optionKeywords, strings.ToUpper(token.Value))
}

// onlyReads reports whether the right to read its topics is enough for a statement.
// It allows fewer first words than Token.StartsQuery, so that a word which is added there for one engine's sake
// cannot widen anybody's access here.
func onlyReads(statement sqltext.Tokens) bool {
	r := statement.Reader()
	return r.Peek().IsAny("SELECT", "WITH", "TABLE", "(") && !statement.Contains("INSERT")
}

// checkOption checks one element of a list of options, such as 'topic' = 'a;b' or subscribe 'a, b'.
func checkOption(info engine.SessionInfo, option sqltext.Reader, write bool) error {
	key := strings.Join(option.Path(), ".")
	if key == "" {
		key = option.Next().Value
	}
	key = strings.ToLower(strings.TrimSpace(key))
	hasEquals := option.Accept("=")
	value := option.Next()

	isPlainValue := value.Kind == sqltext.String && option.Done()
	// A key in pieces, or with a prefix as in N'topic', could be any.
	keyGoesOn := !hasEquals && !isPlainValue && value.Kind == sqltext.String
	switch {
	case keyGoesOn, slices.Contains(selectorOptions, key):
		return notPlainError(info)
	case !slices.Contains(topicOptions, key):
		return nil
	case !isPlainValue:
		return notPlainError(info)
	}
	return checkTopics(info, value.Value, write)
}

// checkTopics checks a list of topics. Flink puts semicolons between them, and Spark commas.
func checkTopics(info engine.SessionInfo, list string, write bool) error {
	verb := "read"
	if write {
		verb = "declare or write"
	}
	for topic := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ';' || r == ',' }) {
		topic = strings.TrimSpace(topic)
		if !info.MayUseTopic("", topic, write) {
			return engine.Errorf(engine.Denied, "%s may not %s the topic %q; see access.rules", info.User, verb, topic)
		}
	}
	return nil
}

func notPlainError(info engine.SessionInfo) error {
	return engine.Errorf(engine.Denied, "%s may use only some topics, "+
		"and must write options plainly and name each topic in one; see access.rules", info.User)
}
