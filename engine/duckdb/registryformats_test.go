package duckdb

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const jsonConfluentOption = "'format'='json-confluent'"

func jsonSchemaOf(id uint32, subject, text string) kafkatest.Schema {
	return kafkatest.Schema{ID: id, Subject: subject, Version: 1, Type: "JSON", Text: text}
}

func TestJSONConfluent(t *testing.T) {
	t.Parallel()
	visit := jsonSchemaOf(2, "t-value", `{"$id": "https://example.com/schemas/visit.json", "type": "object",
		"required": ["userId"], "additionalProperties": false,
		"definitions": {"day": {"type": "string", "format": "date"}},
		"properties": {
			"userId": {"type": "integer", "minimum": 0},
			"note": {"oneOf": [{"type": "null"}, {"type": "string", "pattern": "^(?!x)"}], "default": "none"},
			"seen": {"type": "string", "format": "date-time"},
			"days": {"type": "array", "items": {"$ref": "#/definitions/day"}},
			"address": {"$ref": "../lib/address.json"},
			"scores": {"type": "object", "additionalProperties": {"type": ["number", "integer"]}},
			"previous": {"$ref": "#"}}}`)
	visit.References = []kafkatest.SchemaReference{{Name: "../lib/address.json", Subject: "address", Version: 1}}
	u := newSchemaUser(t, visit, jsonSchemaOf(3, "t-key", `{"type": "string"}`), jsonSchemaOf(1, "address",
		`{"allOf": [{"properties": {"zip": {"type": "string"}, "city": {"type": "string"}}},
			{"properties": {"home": {"type": "boolean"}}}]}`))
	u.run(u.cluster.Table("s", "", topicOptions("t"), "'key.format'='json-confluent', 'value.format'='json-confluent'"))
	u.expectColumns("s", "key STRING", "userId BIGINT", "note STRING", "seen TIMESTAMP_LTZ(6)", "days ARRAY<DATE>",
		"address ROW<zip STRING, city STRING, home BOOLEAN>", "scores MAP<STRING, DOUBLE>", "previous STRING")

	u.run(`INSERT INTO s VALUES ('k', 1, NULL, '2024-02-29 13:45:00+00', ['2024-03-01'],
		{'zip': NULL, 'city': 'Oslo', 'home': true}, MAP {'a': 0.5}, '{"userId": 0}')`)
	testkit.Equal(t, string(u.cluster.Committed(t, "t")[0].Key), framedBy(3, `"k"`))
	testkit.Equal(t, u.lastValue(), framedBy(2, `{"userId":1,"note":null,"seen":"2024-02-29T13:45:00Z",`+
		`"days":["2024-03-01"],"address":{"city":"Oslo","home":true},"scores":{"a":0.5},"previous":{"userId": 0}}`))
	u.expect("SELECT key, userId, address.city, previous->>'userId' FROM s", "k|1|Oslo|0")

	u.run(u.cluster.Table("few", "userid INT, note STRING", topicOptions("t"), jsonConfluentOption),
		"INSERT INTO few (userid) VALUES (2)")
	testkit.Equal(t, u.lastValue(), framedBy(2, `{"userId":2}`))
	u.expect("SELECT userid FROM few", "1 2")
	u.expectError("INSERT INTO few VALUES (-1, 'a')", "breaks the subject's latest schema: at '/userId'")
	u.expectError("INSERT INTO few VALUES (NULL, 'a')", "missing property 'userId'")
	u.cluster.Produce(t, "t", `{"userId":3}`)
	u.expectError("FROM few", "offset 2", "does not start with a zero byte")
}

func TestJSONSchemaWithoutProperties(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t, jsonSchemaOf(1, "t-value", `{"type": "object"}`))
	u.cluster.Produce(t, "t", framedBy(1, `{"a": 1}`))
	u.run(u.cluster.Table("s", "", topicOptions("t"), jsonConfluentOption))
	u.expectColumns("s", "a BIGINT")
}

func TestJSONSchemaOfAnArray(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t, jsonSchemaOf(1, "t-value", `{"type": "array", "items": {"properties": {"a": {"enum": [1]}}}}`))
	u.run(u.cluster.Table("s", "", topicOptions("t"), jsonConfluentOption))
	u.expectColumns("s", "value ARRAY<ROW<a BIGINT>>")
	u.run("INSERT INTO s VALUES ([{'a': 1}, {'a': NULL}])")
	testkit.Equal(t, u.lastValue(), framedBy(1, `[{"a":1},{}]`))
	u.expectText("s", "[{'a': 1}, {'a': NULL}]")
}

func TestJSONSchemaLoadsOnlyItsReferences(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t)
	path := t.TempDir() + "/other.json"
	testkit.Must(t, os.WriteFile(path, []byte(`{"properties": {"a": {}}}`), 0o600))
	u.registry.Add(jsonSchemaOf(1, "t-value", `{"$ref": "file://`+path+`"}`))
	u.expectError(u.cluster.Table("s", "", topicOptions("t"), jsonConfluentOption), "has no reference of that name")

	// Reading does not depend on the schema's text.
	u.cluster.Produce(t, "t", framedBy(1, `{"a": 1}`))
	u.run(u.cluster.Table("s", "a INT", topicOptions("t"), jsonConfluentOption))
	u.expect("FROM s", "1")
}

const decodedTopic = " FROM kafka.t /*+ OPTIONS(" + bounded + ") */"

func TestATopicWithoutDDLIsDecoded(t *testing.T) {
	t.Parallel()
	const avroSchema = `{"type":"record","name":"R","fields":[{"name":"a","type":["null","long"]}]}`
	u := newSchemaUser(t, kafkatest.Schema{ID: 1, Subject: "R", Text: avroSchema},
		protoSchema(2, "t-value", "message M { int32 a = 1; bool b = 2; }"), jsonSchemaOf(3, "other", "{}"),
		protoSchema(4, "broken", "message {"))
	var want []string
	for _, c := range [][2]string{
		{framedBy(1, "\x02\x0e"), `{"a":7}`},
		{framedBy(2, "\x00\x08\x07"), `{"a":7,"b":false}`},
		{framedBy(3, `{"a":7}`), `{"a":7}`},
		{"plain\xff", `plain\xFF`},
		// These are as without decoding: bytes left over, an unknown field, no JSON, and no schema of use.
		{framedBy(1, "\x00\x00"), ""}, {framedBy(2, "\x00\x18\x01"), ""}, {framedBy(3, "{"), ""},
		{framedBy(4, "\x00"), ""}, {framedBy(5, "\x00"), ""},
	} {
		u.cluster.Produce(t, "t", c[0])
		want = append(want, cmp.Or(c[1], c[0]))
	}
	u.cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Key: []byte(framedBy(1, "\x00"))})
	u.expect("SELECT coalesce(value, key)"+decodedTopic, strings.Join(want, " ")+` {"a":null}`)
	testkit.Contains(t, u.log.String(), `Some values of topic "t" are shown undecoded: the schema 1 does not read them`,
		"fields that M does not declare", "they are not JSON", "Cannot use the schema 4", "has no schema")

	u.registry.Override(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	u.expectError("SELECT value"+decodedTopic, "Gave up on Schema Registry")
	u.expectError("INSERT INTO kafka.t (value) VALUES ('text')", "Cannot reach Schema Registry")
	u.registry.Override(nil)
	u.expectError("INSERT INTO kafka.t (value) VALUES ('{}')", `the registry has the subject "t-value"`)
	u.run("INSERT INTO kafka.t (key, value) VALUES ('no subject', NULL)")
}

func TestKeysThatOnlyLookFramed(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t, kafkatest.Schema{ID: 1, Subject: "other-key", Text: `"string"`})
	// The bytes of this number also spell the string "ab" of the schema 1.
	const number = 0x01046162
	records := []*kgo.Record{{Topic: "t", Key: binary.BigEndian.AppendUint64(nil, number)}}
	for i := range uint64(300) {
		likeAHash := append(binary.BigEndian.AppendUint64(nil, (1000+i)<<24), "12345678"...)
		records = append(records, &kgo.Record{Topic: "t", Key: likeAHash})
	}
	u.cluster.ProduceRecords(t, records...)
	u.expect("SELECT count(*), min(hex(key))"+decodedTopic, "301|0000000001046162")
	testkit.Contains(t, u.log.String(), `the registry shows no subject "t-key"`, "it is asked for no more")
	testkit.Equal(t, len(u.registry.Requests()) < 250, true)

	u.registry.Add(kafkatest.Schema{ID: 1, Subject: "t-key", Text: `"string"`})
	u.expect("SELECT key"+decodedTopic+" LIMIT 1", `"ab"`)
}
