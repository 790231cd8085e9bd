package kafkatest

import (
	_ "embed" // For the cases.
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

//go:embed messages.jsonl
var messageCases string

// MessageCase is a few odd messages of JSON or CSV, with a table over them and what reading that must give.
type MessageCase struct {
	Name     string            `json:"case"`
	Columns  string            `json:"columns"`
	Options  map[string]string `json:"options"`
	Messages []message         `json:"messages"`
	// Want has the rows, unless Error has the parts of an error's text. Never has what that text must not say.
	Want  Rows     `json:"want"`
	Error []string `json:"error"`
	Never []string `json:"never"`
	// Log has parts of the query's log.
	Log []string `json:"log"`
	// Flink is left out where Flink gives Want too. Otherwise it is Flink's Rows, "error" if Flink cannot read the
	// messages, or another string that says why Flink is not asked.
	Flink json.RawMessage `json:"flink"`
}

// MessageCases returns the cases of messages.jsonl.
func MessageCases(tb testing.TB) (cases []MessageCase) {
	tb.Helper()
	for line := range strings.Lines(messageCases) {
		var c MessageCase
		testkit.Must(tb, json.Unmarshal([]byte(line), &c))
		cases = append(cases, c)
	}
	return cases
}

// Rows has values as DuckDB casts them to text, or nil.
type Rows [][]any

// Lines spells each row with | between its values, and (null) for NULL.
func (r Rows) Lines() (lines []string) {
	for _, row := range r {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = "(null)"
			if value != nil {
				cells[i] = fmt.Sprint(value)
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// message is written as the value's text, as {"hex": ...}, or as {"key": ..., "value": ...}.
type message struct{ key, value []byte }

func (m *message) UnmarshalJSON(data []byte) error {
	var parts struct {
		Key        *string
		Value, Hex string
	}
	var target any = &parts
	if data[0] == '"' {
		target = &parts.Value
	}
	if err := json.Unmarshal(data, target); err != nil {
		return err
	}
	if parts.Key != nil {
		m.key = []byte(*parts.Key)
	}
	var err error
	m.value, err = hex.AppendDecode([]byte(parts.Value), []byte(parts.Hex))
	return err
}

// Load writes the case's messages to a new topic, and returns the DDL of a bounded table of the same name.
func (c MessageCase) Load(tb testing.TB, cluster *Cluster, topic string) (ddl string) {
	tb.Helper()
	cluster.CreateTopic(tb, topic, 1)
	var records []*kgo.Record
	for _, m := range c.Messages {
		records = append(records, &kgo.Record{Topic: topic, Key: m.key, Value: m.value})
	}
	cluster.ProduceRecords(tb, records...)
	options := []string{
		"'connector'='kafka', 'topic'='" + topic + "'",
		"'scan.startup.mode'='earliest-offset', 'scan.bounded.mode'='latest-offset'",
	}
	for _, key := range slices.Sorted(maps.Keys(c.Options)) {
		options = append(options, "'"+key+"'='"+c.Options[key]+"'")
	}
	return cluster.Table(topic, c.Columns, options...)
}

// Check compares the outcome of reading the table with the case's. The rows are spelled as by Rows.Lines.
func (c MessageCase) Check(tb testing.TB, rows []string, err error, log string) {
	tb.Helper()
	if c.Error == nil {
		testkit.Must(tb, err)
		testkit.Equal(tb, rows, c.Want.Lines())
	} else {
		testkit.Fails(tb, err, c.Error...)
	}
	for _, part := range c.Never {
		if strings.Contains(err.Error(), part) {
			tb.Errorf("the error must not say %q: %v", part, err)
		}
	}
	testkit.Contains(tb, log, c.Log...)
}
