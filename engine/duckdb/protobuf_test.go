package duckdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// schemaUser is a user of an empty topic t, with a directory for schemas and a registry whose messages are decoded.
type schemaUser struct {
	*user
	cluster  *kafkatest.Cluster
	registry *kafkatest.Registry
}

func newSchemaUser(t *testing.T, schemas ...kafkatest.Schema) schemaUser {
	cluster, registry := kafkatest.StartFake(t), kafkatest.StartRegistry(t, schemas...)
	cluster.CreateTopic(t, "t", 1)
	spec := testSpec(t, fmt.Sprintf(
		"kafka_clusters: {kafka: {brokers: [%q], outage_timeout: 1ms, schema_registry: {url: %q, decode: true}}}",
		cluster.Broker, registry.URL))
	spec.Private = func() []string { return []string{filepath.Join(spec.FilesDir, "private.proto")} }
	return schemaUser{userOf(t, spec), cluster, registry}
}

// writeSchema writes a file under the allowed directory, and returns its path.
func (u schemaUser) writeSchema(name, text string) string {
	path := filepath.Join(u.spec.FilesDir, name)
	testkit.Must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(u.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// protoDDL declares a table over t with a schema's file. Each option is key=value, without its prefix.
func (u schemaUser) protoDDL(table, columns, path string, options ...string) string {
	all := []string{topicOptions("t"), "'format'='protobuf', 'protobuf.schema-file'='" + path + "'"}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		all = append(all, "'protobuf."+key+"'='"+value+"'")
	}
	return u.cluster.Table(table, columns, all...)
}

func (u schemaUser) expectText(table, want string) {
	u.t.Helper()
	u.expect("SELECT coalesce(COLUMNS(*)::STRING, '-') FROM "+table, want)
}

func (u schemaUser) expectColumns(table string, want ...string) {
	u.t.Helper()
	ddl := strings.ReplaceAll(u.run("SHOW CREATE TABLE "+table), "`", "")
	testkit.Contains(u.t, ddl, strings.Join(want, ",\n  ")+"\n)")
}

func (u schemaUser) lastValue() string {
	records := u.cluster.Committed(u.t, "t")
	return string(records[len(records)-1].Value)
}

const proto3 = `syntax = "proto3"; `

func TestProtobufPresenceAndDefaults(t *testing.T) {
	t.Parallel()
	for syntax, c := range map[string]struct{ schema, unset, withDefaults string }{
		"proto2": {
			`message M { optional int32 a = 1 [default = 7]; optional string b = 2; repeated int32 c = 3;
			optional N n = 4; } message N { optional E e = 1; enum E { FIRST = 5; } }`,
			"-|-|-|-", "7||[]|{'e': FIRST}",
		},
		"proto3": {
			proto3 + `message M { int32 a = 1; optional string b = 2; repeated int32 c = 3; N n = 4; }
			message N { bool e = 1; }`,
			"0|-|-|-", "0||[]|{'e': false}",
		},
		"editions": {
			`edition = "2023"; message M { int32 a = 1 [default = 7]; string b = 2 [features.field_presence = IMPLICIT];
			repeated int32 c = 3; N n = 4; } message N { bool e = 1; }`,
			"-||-|-", "7||[]|{'e': false}",
		},
	} {
		t.Run(syntax, func(t *testing.T) {
			u := newSchemaUser(t)
			path := u.writeSchema("m.proto", c.schema)
			u.run(u.protoDDL("plain", "", path, "message-class-name=M"),
				u.protoDDL("filled", "", path, "message-class-name=M", "read-default-values=true"),
				"INSERT INTO plain (a) VALUES (NULL)")
			u.expectText("plain", c.unset)
			u.expectText("filled", c.withDefaults)
		})
	}
}

func TestProtobufWellKnownTypes(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t)
	schema := proto3 + `import "confluent/type/decimal.proto"; import "google/type/date.proto";
		import "google/type/timeofday.proto";`
	for name := range strings.FieldsSeq("any duration empty field_mask struct timestamp wrappers") {
		schema += `import "google/protobuf/` + name + `.proto";`
	}
	path := u.writeSchema("m.proto", schema+`message M { google.protobuf.Timestamp ts = 1;
		google.protobuf.Duration took = 2; google.type.Date day = 3; google.type.TimeOfDay clock = 4;
		confluent.type.Decimal free = 5; google.protobuf.UInt64Value big = 6; google.protobuf.Struct doc = 7;
		google.protobuf.FieldMask mask = 8; google.protobuf.Empty nothing = 9; google.protobuf.Any packed = 10;
		M parent = 11; confluent.type.Decimal fixed = 12 [(confluent.field_meta) = {
			params: [{key: "precision", value: "4"}, {key: "scale", value: "2"}]}]; }`)
	u.run(u.protoDDL("s", "", path))
	u.expectColumns("s", "ts TIMESTAMP_LTZ(6)", "took DECIMAL(21,9)", "day DATE", "clock TIME(3)", "free STRING",
		"big DECIMAL(20,0)", "doc STRING", "mask STRING", "nothing STRING", "packed ROW<type_url STRING, value BYTES>",
		"parent STRING", "fixed DECIMAL(4,2)")
	u.run(`INSERT INTO s VALUES ('1969-12-31 23:59:59.5+00', -1.5, '0001-01-01', '13:45:01.25', '-1.280',
		18446744073709551615, '{"a": [1, null]}', 'a,b.c', '{}', {'type_url': 'x/Y', 'value': 'z'::BLOB},
		'{"parent": {"big": 1}}', 1.28)`, "INSERT INTO s (ts) VALUES (NULL)")
	u.expectText("s", `1969-12-31 23:59:59.5+00|-1.500000000|0001-01-01|13:45:01.25|-1.280|18446744073709551615|`+
		`{"a":[1,null]}|a,b.c|{}|{'type_url': x/Y, 'value': z}|{"parent":{"big":"1"}}|1.28 -|-|-|-|-|-|-|-|-|-|-|-`)

	// A ROW shows the fields themselves, as in Flink.
	u.run(u.protoDDL("parts", "ts ROW<seconds BIGINT, nanos INT>, took STRING, free DECIMAL(3,1), "+
		"fixed ROW<`value` BYTES, `precision` INT, scale INT>", path))
	u.expectText("parts LIMIT 1", `{'seconds': -1, 'nanos': 500000000}|-1.500s|-1.3|`+
		`{'value': '\\x00\\x80', 'precision': 3, 'scale': 2}`)

	u.run(u.protoDDL("wide", "fixed DECIMAL(10,3), ts TIMESTAMP(9), `day` DATE", path))
	u.expectError("INSERT INTO wide (fixed) VALUES (1.285)", "does not fit the field's precision 4 and scale 2")
	u.expectError("INSERT INTO wide (fixed) VALUES (100)", "does not fit the field's precision 4 and scale 2")
	u.expectError("INSERT INTO s (free) VALUES ('1e9')", "is no decimal")
	u.expectError(`INSERT INTO s (parent) VALUES ('{"absent": 1}')`, `field "parent"`, "unknown field")
	u.run("INSERT INTO wide (ts) VALUES ('2024-02-29 01:02:03.123456789')")
	u.expect("SELECT max(ts)::STRING FROM wide", "2024-02-29 01:02:03.123456789")
	u.cluster.Produce(t, "t", "\x1a\x04\x10\x02\x18\x1d")
	u.expectError("FROM wide", `field "day": the year 0, the month 2 and the day 29 are no whole date`)
}

const writtenSchema = proto3 + `message M { uint32 n = 1; E e = 2; repeated string words = 3; map<int64, N> by_id = 4;
	oneof o { string a = 5; int32 b = 6; } bytes y = 7; enum E { NEW = 0; PAID = 1; } message N { int32 v = 1; } }`

func TestProtobufInsert(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t)
	path := u.writeSchema("m.proto", writtenSchema)
	u.run(u.protoDDL("s", "", path, "write-null-string-literal=?"))
	u.expectColumns("s", "n BIGINT", "e STRING", "words ARRAY<STRING>", "by_id MAP<BIGINT, ROW<v INT>>", "a STRING",
		"b INT", "y BYTES")
	u.run("INSERT INTO s VALUES (300, 'PAID', ['x', NULL], MAP {2: {'v': 1}, 1: NULL}, NULL, 0, NULL)")
	testkit.Equal(t, u.lastValue(),
		"\x08\xac\x02\x10\x01\x1a\x01x\x1a\x01?\x22\x04\x08\x01\x12\x00\x22\x06\x08\x02\x12\x02\x08\x01\x30\x00")
	u.expectText("s", "300|PAID|[x, ?]|{1={'v': 0}, 2={'v': 1}}|-|0|")
	for values, want := range map[string]string{
		"(n) VALUES (-1)":          `field "n": "-1" is no uint32`,
		"(n) VALUES (4294967296)":  "is no uint32",
		"(e) VALUES ('LOST')":      `"LOST" is no value of the enum M.E`,
		"(a, b) VALUES ('one', 2)": "the oneof o holds only one of them",
	} {
		u.expectError("INSERT INTO s "+values, "Row 1 cannot be written", want)
	}
	u.run(u.protoDDL("extra", "N INT, e TINYINT, absent INT", path))
	u.expectText("extra", "300|1|-")
	testkit.Contains(t, u.log.String(), "No field of the message M fills the column absent")
	u.expectError("INSERT INTO extra VALUES (1, 1, 1)", "M has no field absent")
	u.expectError(u.protoDDL("misfit", "words STRING", path),
		`field "words": the Protobuf type repeated string does not go`)
	u.expectError(u.protoDDL("misfit", "by_id MAP<INT, ROW<v DATE>>", path), `field "v": the Protobuf type int32`)

	path = u.writeSchema("r.proto", "message R { optional int32 a = 1; required int32 b = 2; }")
	u.run(u.protoDDL("strict", "a INT", path))
	u.expectError("INSERT INTO strict VALUES (1)", "required field R.b not set")
}

func TestProtobufBadValues(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t)
	path := u.writeSchema("m.proto", writtenSchema)
	const columns = "n TINYINT, e STRING, words ARRAY<STRING>"
	u.run(u.protoDDL("s", columns, path), u.protoDDL("lax", columns, path, "ignore-parse-errors=true"))
	for offset, c := range [][2]string{
		{"\x08\xac\x02\x10\x09", `field "n": expected an integer of 8 bits, but found 300`},
		{"\x0a\x01x", `field "n": it is not written as uint32`},
		{"\x1a\x01\xff\x1a\x01x\x78\x01", `field "words": it is not UTF-8`},
		{"\x08\x01\x1a\x05x", "it is no Protobuf message"},
	} {
		u.cluster.Produce(t, "t", c[0])
		u.expectError(fmt.Sprintf("FROM s /*+ OPTIONS('scan.startup.mode'='specific-offsets', "+
			"'scan.startup.specific-offsets'='partition:0,offset:%d') */", offset), c[1])
	}
	u.expectText("lax", "-|9|- -|NEW|- 0|NEW|[NULL, x]")
	testkit.Contains(t, u.log.String(), "a field with the number 15, which M does not declare")
}

func TestProtobufSchemaFiles(t *testing.T) {
	t.Parallel()
	u := newSchemaUser(t)
	const valid = proto3 + "message M { int32 a = 1; }"
	outside := filepath.Join(t.TempDir(), "m.proto")
	testkit.Must(t, os.WriteFile(outside, []byte(valid), 0o600))
	inside, private := u.writeSchema("shop/m.proto", valid), u.writeSchema("private.proto", valid)
	link := func(name, target string) string {
		path := filepath.Join(u.spec.FilesDir, name)
		testkit.Must(t, os.Symlink(target, path))
		return path
	}
	importing := func(name, imported string) string {
		return u.writeSchema(name, proto3+`import "`+imported+`"; message Outer { M m = 1; }`)
	}
	pipe := filepath.Join(u.spec.FilesDir, "pipe.proto")
	testkit.Must(t, syscall.Mkfifo(pipe, 0o600))
	const isOutside, isPrivate = "outside the allowed directories", "the server's own files"
	for path, want := range map[string]string{
		outside:                    isOutside,
		outside + ".absent":        isOutside,
		link("out.proto", outside): isOutside,
		link("dir", filepath.Dir(outside)) + "/m.proto":         isOutside,
		u.spec.FilesDir + "/../m.proto":                         isOutside,
		private:                                                 isPrivate,
		link("hidden.proto", private):                           isPrivate,
		importing("a.proto", "private.proto"):                   isPrivate,
		importing("b.proto", "out.proto"):                       isOutside,
		importing("c.proto", outside):                           "an import must be a relative path",
		importing("shop/d.proto", "../shop/m.proto"):            "an import must be a relative path",
		importing("shop/e.proto", "shop/m.proto"):               "'protobuf.import-path' names the directories",
		inside + ".absent":                                      "does not exist",
		pipe:                                                    "not a regular file",
		u.writeSchema("big.desc", strings.Repeat("x", 8<<20+1)): "larger than 8MiB",
		u.writeSchema("two.proto", valid+"message N {}"):        "must name one message",
	} {
		u.expectError(u.protoDDL("s", "a INT", path), want)
		u.as(admin).expectError(u.protoDDL("s", "", path), want)
	}
	u.run(u.protoDDL("linked", "", link("in.proto", inside)), "INSERT INTO linked VALUES (1)",
		u.protoDDL("rooted", "", filepath.Join(u.spec.FilesDir, "shop/e.proto"), "import-path="+u.spec.FilesDir))
	u.expectColumns("rooted", "m ROW<a INT>")
	u.expect("FROM linked", "1")
	u.expectError("FROM linked /*+ OPTIONS('protobuf.schema-file'='"+outside+"') */", isOutside)

	// A schema that has gone is no fault of the messages, so they are not skipped.
	testkit.Must(t, os.Remove(inside))
	u.expectError("FROM linked /*+ OPTIONS('protobuf.ignore-parse-errors'='true') */", "Cannot read")
}

func protoSchema(id uint32, subject, text string) kafkatest.Schema {
	return kafkatest.Schema{ID: id, Subject: subject, Version: int(id), Type: "PROTOBUF", Text: proto3 + text}
}

// framedBy puts a schema's id before a payload.
func framedBy(id byte, payload string) string {
	return "\x00\x00\x00\x00" + string([]byte{id}) + payload
}

func TestProtobufConfluent(t *testing.T) {
	t.Parallel()
	latest := protoSchema(3, "t-value", `import "lib/money.proto"; message Other { int64 id = 1; }
		message Order { int64 id = 1; Money total = 3; repeated string tags = 4; }`)
	latest.References = []kafkatest.SchemaReference{{Name: "lib/money.proto", Subject: "money", Version: 1}}
	latest.GUID = "00000000-0000-0000-0000-000000000003"
	u := newSchemaUser(t, protoSchema(1, "money", "message Money { int32 cents = 1; }"),
		protoSchema(2, "t-value", "message Order { int32 id = 1; string fax = 2; }"), latest,
		protoSchema(4, "t-key", `import "google/protobuf/wrappers.proto"; message Key { string region = 1; }`),
		protoSchema(5, "broken", "message {"), kafkatest.Schema{ID: 6, Subject: "avro", Text: `"int"`})
	u.cluster.Produce(t, "t", framedBy(2, "\x00\x08\x01\x12\x01x"), framedBy(3, "\x02\x02\x08\x02\x1a\x02\x08\x05"))
	u.cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Value: []byte("\x08\x03\x22\x01a"), Headers: []kgo.RecordHeader{
		{Key: "__value_schema_id", Value: []byte("\x01" + strings.Repeat("\x00", 15) + "\x03\x02\x02")},
	}})
	const both = "'key.format'='protobuf-confluent', 'value.format'='protobuf-confluent'"
	u.run(u.cluster.Table("s", "", topicOptions("t"), both), "INSERT INTO s (region, id) VALUES ('eu', 4)")
	u.expectColumns("s", "region STRING", "id BIGINT", "total ROW<cents INT>", "tags ARRAY<STRING>")
	u.expectText("s", "-|1|-|- -|2|{'cents': 5}|[] -|3|-|[a] eu|4|-|[]")
	testkit.Equal(t, u.lastValue(), framedBy(3, "\x02\x02\x08\x04"))

	const format = "'format'='protobuf-confluent'"
	u.run(u.cluster.Table("ids", "id INT", topicOptions("t"), format), "INSERT INTO ids VALUES (5)",
		u.cluster.Table("named", "id INT", topicOptions("t"), format,
			"'protobuf-confluent.message-class-name'='Order'"))
	testkit.Equal(t, u.lastValue(), framedBy(3, "\x00\x08\x05"))
	u.run("INSERT INTO named VALUES (6)")
	testkit.Equal(t, u.lastValue(), framedBy(3, "\x02\x02\x08\x06"))

	const skipping = "FROM ids /*+ OPTIONS('protobuf-confluent.ignore-parse-errors'='true') */"
	u.cluster.Produce(t, "t", framedBy(99, "\x00"), framedBy(3, "\x02\x08"), "plain")
	u.expect(skipping, "1 2 3 4 5 6")
	u.expectError("FROM ids", "/schemas/ids/99. To skip such messages")
	u.cluster.Produce(t, "t", framedBy(5, "\x00"))
	u.expectError(skipping, "Cannot use the schema 5", "syntax error")

	u.registry.Add(protoSchema(7, "t-value", "message A { int32 id = 1; } message B { int32 id = 1; }"))
	u.expectError("INSERT INTO ids VALUES (7)", "'protobuf-confluent.message-class-name' must name one", "fit A, B")
}
