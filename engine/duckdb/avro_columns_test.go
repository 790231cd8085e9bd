package duckdb

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// The messages here are spelled by hand, since Avro libraries refuse some of the schemas and most of the faults.

func avroLong(n int64) string { return string(binary.AppendVarint(nil, n)) }

func avroString(text string) string { return avroLong(int64(len(text))) + text }

func avroLogical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func avroDecimalType(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func avroField(fieldType string) string { return avroRecord(`{"name":"v","type":` + fieldType + `}`) }

const (
	avroSkipOption = "'avro-confluent.ignore-parse-errors'='true'"
	avroListType   = `{"type":"record","name":"Node","fields":[{"name":"n","type":"int"},` +
		`{"name":"next","type":["null","Node"]}]}`
)

// avroTopics makes a topic and a table for each case of a test.
type avroTopics struct {
	*user
	cluster  *kafkatest.Cluster
	registry *kafkatest.Registry
	lastID   uint32
}

func newAvroTopics(t *testing.T) *avroTopics {
	u, cluster, registry := newAvroUser(t, "right", `"null"`)
	return &avroTopics{user: u, cluster: cluster, registry: registry}
}

// table returns the name of a new table and its topic, which has messages of the first of its subject's schemas.
func (a *avroTopics) table(schemas []string, columns, option string, payloads ...string) string {
	id := a.lastID + 1
	name := fmt.Sprint("t", id)
	for _, schema := range schemas {
		a.lastID++
		a.registry.Add(kafkatest.Schema{Subject: name + "-value", ID: a.lastID, Text: schema})
	}
	a.cluster.CreateTopic(a.t, name, 1)
	for _, payload := range payloads {
		a.cluster.Produce(a.t, name, string(binary.BigEndian.AppendUint32([]byte{0}, id))+payload)
	}
	a.run(a.cluster.Table(name, columns, topicOptions(name), strings.TrimSuffix(avroOption+", "+option, ", ")))
	return name
}

// expectRows compares a table's rows as text. A want that starts with "!" is a part of the error.
func (a *avroTopics) expectRows(table, want string) {
	a.t.Helper()
	query := "SELECT COLUMNS(*)::STRING FROM " + table
	if failure, isError := strings.CutPrefix(want, "!"); isError {
		a.expectError(query, failure)
	} else {
		a.expect(query, want)
	}
}

func TestAvroTypesInOtherColumnsThanTheirOwn(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	millis := avroLogical("long", "timestamp-millis")
	debeziumMicros := `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`
	duration := `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	ints := `{"type":"map","values":"int"}`
	repeatedKey := "\x06" + avroString("b") + "\x02" + avroString("a") + "\x04" + avroString("b") + "\x06\x00"
	for _, c := range []struct{ avro, payload, column, want string }{
		{`"bytes"`, avroString("é"), "STRING", "é"},
		{`"bytes"`, avroString("a\xff"), "STRING", "a\uFFFD"},
		{`"string"`, avroString("true"), "BYTES", "true"},
		{`"string"`, avroString("12"), "INT", "12"},
		{`["int","bytes"]`, "\x02" + avroString("\xff"), "STRING", "/w=="},
		{`"bytes"`, avroString("1234"), "INT", "!bytes cannot be read as INTEGER"},
		{`"int"`, avroLong(128), "TINYINT", "!an integer of 8 bits"},
		{`"float"`, "\xcd\xcc\xcc\x3d", "DOUBLE", "0.10000000149011612"},
		{millis, avroLong(1709214300125), "BIGINT", "1709214300125"},
		{millis, avroLong(-1), "DATE", "1969-12-31"},
		{millis, avroLong(1), "STRING", "1970-01-01T00:00:00.001Z"},
		{millis, avroLong(253402300800000), "TIMESTAMP", "10000-01-01 00:00:00"},
		{millis, avroLong(1 << 62), "TIMESTAMP", "!out of range"},
		{millis, avroLong(253402300800000), "TIMESTAMP(9)", "!out of range"},
		{avroLogical("long", "local-timestamp-nanos"), avroLong(-1), "TIMESTAMP", "1969-12-31 23:59:59.999999"},
		{avroLogical("int", "date"), avroLong(19782), "INT", "19782"},
		{avroLogical("int", "time-millis"), avroLong(90_000_000), "TIME", "!out of range"},
		{`"int"`, avroLong(19782), "DATE", "2024-02-29"},
		{`"long"`, avroLong(1709214300125), "TIMESTAMP(3)", "2024-02-29 13:45:00.125"},
		{`"long"`, avroLong(1709214300125000), "TIMESTAMP(3)", "!read a plain number as BIGINT"},
		{debeziumMicros, "\x02", "TIMESTAMP", "1970-01-01 00:00:00.000001"},
		{avroDecimalType(9, 3), avroString("\xfb\x2d"), "DECIMAL(5,2)", "-1.24"},
		{avroDecimalType(9, 0), avroString("\x64"), "DECIMAL(2,0)", "!fits DECIMAL(2,0)"},
		{avroDecimalType(50, 2), avroString("\x01\xf4"), "", "5"},
		{avroDecimalType(2, 4), avroString("\x01\xf4"), "", `\x01\xF4`},
		{avroDecimalType(2, 4), avroString("\x01\xf4"), "DECIMAL(5,2)", "0.05"},
		{`"bytes"`, avroString("\x01\xf4"), "DECIMAL(5,2)", "5.00"},
		{avroLogical("bytes", "big-decimal"), avroString(avroString("\x07") + "\x04"), "", "0.07"},
		{avroLogical("string", "timestamp-millis"), avroString("soon"), "", "soon"},
		{duration, "\x0d\x00\x00\x00\x02\x00\x00\x00\xdc\x05\x00\x00", "", "P1Y1M2DT1.500S"},
		{ints, repeatedKey, "", "{a=2, b=3}"},
		{ints, repeatedKey, "ROW<B BIGINT, c INT>", "{'B': 3, 'c': NULL}"},
		{ints, repeatedKey, "STRING", `{"a":2,"b":3}`},
		{`{"type":"array","items":"int"}`, "\x03\x04\x02\x04\x02\x06\x00", "ARRAY<STRING>", "[1, 2, 3]"},
		{avroListType, "\x02\x02\x04\x00", "", `{'n': 1, 'next': '{"n":2,"next":null}'}`},
		{avroListType, "\x02\x02\x04\x00", "ROW<`next` ROW<n INT>>", "{'next': {'n': 2}}"},
		{avroListType, "\x02\x00", "MAP<STRING, INT>", "{n=1, next=NULL}"},
		{`["null","int"]`, "\x00", "INT NOT NULL", "!NOT NULL"},
	} {
		columns := ""
		if c.column != "" {
			columns = "v " + c.column
		}
		t.Logf("%s as %q", c.avro, c.column)
		a.expectRows(a.table([]string{avroField(c.avro)}, columns, "", c.payload), c.want)
	}
}

func TestAvroMessagesThatAreNoRecords(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	events := `[{"type":"record","name":"A","fields":[{"name":"id","type":"int"}]},
		{"type":"record","name":"B","fields":[{"name":"why","type":"string"},{"name":"id","type":"long"}]}]`
	a.expectRows(a.table([]string{events}, "id INT, why STRING", "", "\x00\x02", "\x02\x02x\x04"), "1|(null) 2|x")
	a.expectRows(a.table([]string{events}, "id INT", "", "\x00\x02"), "1")
	a.expectRows(a.table([]string{events}, "", "", "\x00\x02"), `{"id":1}`)
	a.expectRows(a.table([]string{`"long"`}, "n INT", "", "\x0e"), "7")
	a.expectRows(a.table([]string{`"long"`}, "n INT, m INT", "", "\x0e"), "!expected an Avro record")

	bare := a.table([]string{`"bytes"`}, "", "", "\x04hi", "")
	a.run("INSERT INTO " + bare + " FROM " + bare)
	a.expectRows(bare, `\x04hi  \x04hi `)
	testkit.Equal(t, string(a.cluster.Committed(t, bare)[2].Value[5:]), "\x04hi")
}

func TestAvroSchemasThatJavasReaderAccepts(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	table := a.table([]string{`{"type":"record","name":"db-1.2024 orders", /* by hand */ "fields":[
		{"name":"unit price","type":"int","default":"none"},
		{"name":"größe","type":["null","Size"],"default":"S"},
		{"name":"1st","type":{"type":"enum","name":"Size","symbols":["S","x-large"]},"default":null}]}`,
	}, "", "", "\x02\x02\x02\x00")
	a.run("INSERT INTO " + table + " (`unit price`, `1st`) VALUES (2, 'x-large')")
	a.expectRows(table, "1|x-large|S 2|S|x-large")
	a.expectError("INSERT INTO "+table+" (`1st`) VALUES ('S')", `field "unit price": NULL does not fit`)
}

func TestAvroSchemaThatCannotBeUsedIsNeverSkipped(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	a.expectRows(a.table([]string{avroField(`"Missing"`)}, "v INT", avroSkipOption, "\x02"),
		`!the type "Missing" is not defined`)
	table := a.table([]string{avroField(`"int"`)}, "v INT", avroSkipOption, "\x02")
	a.registry.Add(kafkatest.Schema{Subject: table + "-value", ID: 99, Type: "PROTOBUF", Text: "message M {}"})
	a.expectRows(table, "1")
	a.cluster.Produce(t, table, "\x00\x00\x00\x00\x63\x00")
	a.expectRows(table, "!needs the format 'protobuf-confluent'")
}

func TestAvroMessagesWithHostileLengthsAndDepth(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	doubling := `"null"`
	for i := range 60 {
		doubling = fmt.Sprintf(`{"type":"record","name":"D%d","fields":[
			{"name":"a","type":%s},{"name":"b","type":"D%d"}]}`, i+1, doubling, i)
	}
	doubling = strings.Replace(doubling, `"D0"`, `"null"`, 1)
	for _, c := range []struct{ avro, payload, want string }{
		{`"string"`, avroLong(1 << 40), "ends inside"},
		{`"bytes"`, avroLong(-1), "ends inside"},
		{`"int"`, avroLong(1 << 40), "too long"},
		{`["null","int"]`, avroLong(2), "has the index 2"},
		{`{"type":"array","items":"null"}`, avroLong(1<<40) + "\x00", "more parts than bytes"},
		{`{"type":"array","items":"null"}`, avroLong(-1<<63) + "\x00\x00", "more parts than bytes"},
		{avroListType, strings.Repeat("\x02\x02", 100_000), "nested more than 1000 deep"},
		{doubling, "", "more parts than bytes"},
	} {
		for _, columns := range []string{"v STRING", "other INT"} {
			a.expectRows(a.table([]string{avroField(c.avro)}, columns, "", c.payload), "!"+c.want)
		}
	}
}

func TestAvroEvolutionInsideNestedValues(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	lines := func(fields string) string {
		return avroField(`{"type":"array","items":["null",{"type":"record","name":"L","fields":[` + fields + `]}]}`)
	}
	schemas := []string{lines(`{"name":"old","type":"int"}`), lines(`{"name":"new","aliases":["old"],"type":"long"},
		{"name":"tags","type":{"type":"map","values":"bytes"},"default":{"k":"a"}},
		{"name":"note","type":"string","default":null}`)}
	const payload = "\x04\x02\x02\x02\x04\x00"
	const columns = "v ARRAY<ROW<`old` INT, `new` INT, tags MAP<STRING, BYTES>, note STRING>>"
	a.expectRows(a.table(schemas, columns, "", payload),
		`[{'old': 1, 'new': 1, 'tags': {k=a}, 'note': NULL}, {'old': 2, 'new': 2, 'tags': {k=a}, 'note': NULL}]`)
	a.expectRows(a.table(schemas, "v STRING", "", "\x02\x02\x02\x00"),
		`[{"new":1,"note":null,"old":1,"tags":{"k":"YQ=="}}]`)

	unrelated := avroRecord(`{"name":"v","type":"string"},{"name":"tier","type":"string","default":"basic"}`)
	a.expectRows(a.table([]string{avroField(`"int"`), unrelated}, "v INT, tier STRING", "", "\x02"), "1|(null)")
}

func TestAvroInsertConvertsOrRefuses(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	for _, c := range []struct{ avro, column, value, want string }{
		{`"bytes"`, "STRING", "'é'", avroString("é")},
		{`"string"`, "BYTES", "'ab'::BLOB", avroString("ab")},
		{`"string"`, "BYTES", "unhex('ff')", "!does not fit the Avro type string"},
		{avroLogical("long", "timestamp-millis"), "BIGINT", "5", avroLong(5)},
		{avroLogical("long", "timestamp-millis"), "TIMESTAMP", "'1969-12-31 23:59:59.9999'", avroLong(-1)},
		{avroLogical("long", "timestamp-nanos"), "TIMESTAMP", "'9000-01-01'", "!does not fit"},
		{`"long"`, "TIMESTAMP(3)", "'1970-01-01 00:00:01'", avroLong(1000)},
		{`"int"`, "BIGINT", "2147483648", "!2147483648 does not fit the Avro type int"},
		{`["null","double","long"]`, "INT", "1", "\x04\x02"},
		{avroDecimalType(4, 2), "DECIMAL(9,3)", "-1.28", avroString("\x80")},
		{avroDecimalType(4, 2), "DECIMAL(9,3)", "1.28", avroString("\x00\x80")},
		{avroDecimalType(4, 2), "DECIMAL(9,3)", "1.285", "!1.285 does not fit"},
		{avroDecimalType(4, 2), "DECIMAL(9,3)", "100", "!100 does not fit"},
		{avroDecimalType(50, 2), "STRING", "'0.01'", avroString("\x01")},
		{avroListType, "ROW<N INT>", "{'N': 1}", "\x02\x00"},
		{avroListType, "ROW<n INT, lost INT>", "{'n': 1, 'lost': 2}", `!has no field "lost"`},
	} {
		table := a.table([]string{avroField(c.avro)}, "V "+c.column, "")
		insert := "INSERT INTO " + table + " VALUES (" + c.value + ")"
		if failure, isError := strings.CutPrefix(c.want, "!"); isError {
			a.expectError(insert, failure)
			continue
		}
		a.run(insert)
		testkit.Equal(t, string(a.cluster.Committed(t, table)[0].Value[5:]), c.want)
	}
}

func TestAvroSchemaByContextAndByHeader(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	const guid = "01010101-0101-0101-0101-010101010101"
	a.registry.Add(
		kafkatest.Schema{Subject: "other-value", ID: 7, Text: avroRecord(`{"name":"other","type":"int"}`)},
		kafkatest.Schema{Subject: ":.eu:n", Version: 1, ID: 6, Text: avroListType, Deleted: true},
		kafkatest.Schema{Subject: ":.eu:orders-value", ID: 7, GUID: guid, Text: avroField(`"Node"`),
			References: []kafkatest.SchemaReference{{Name: "Node", Subject: "n", Version: 1}}})
	a.registry.Override(func(w http.ResponseWriter, r *http.Request) bool {
		isForbidden := strings.HasSuffix(r.URL.Path, "/latest")
		if isForbidden {
			w.WriteHeader(http.StatusForbidden)
		}
		return isForbidden
	})
	a.cluster.CreateTopic(t, "orders", 1)
	header := kgo.RecordHeader{Key: "__value_schema_id", Value: []byte(strings.Repeat("\x01", 17))}
	a.cluster.ProduceRecords(t,
		&kgo.Record{Topic: "orders", Value: []byte("\x00\x00\x00\x00\x07\x02\x00")},
		&kgo.Record{Topic: "orders", Value: []byte("\x04\x00"), Headers: []kgo.RecordHeader{header}})
	a.run(a.cluster.Table("orders", "v ROW<n INT>", topicOptions("orders"), avroOption))
	a.expect("SELECT v.n FROM orders", "1 2")
}

func TestAvroValueThatDoesNotFitIsNullWhereErrorsAreIgnored(t *testing.T) {
	t.Parallel()
	a := newAvroTopics(t)
	schema := avroRecord(`{"name":"Items","type":{"type":"array","items":` + avroListType + `}},
		{"name":"id","type":"int"}`)
	items := "\x04" + avroLong(300) + "\x02\x02\x00" + "\x02\x00" + "\x00"
	table := a.table([]string{schema}, "items ARRAY<ROW<n TINYINT NOT NULL>>, id TINYINT NOT NULL", avroSkipOption,
		items+"\x02", items+avroLong(300), items[:4], "\x00\x08")
	a.expectRows(table, "[NULL, {'n': 1}]|1 []|4")
}
