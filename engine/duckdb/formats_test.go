package duckdb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// topicOptions are those of a bounded table.
func topicOptions(topic string) string {
	return "'connector'='kafka', 'topic'='" + topic + "', " + bounded
}

func TestWrittenValuesAreReadBack(t *testing.T) {
	t.Parallel()
	const scalars = "b BOOLEAN, i TINYINT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(38,10), s STRING, " +
		"y BYTES, day DATE, t TIME(3), ts TIMESTAMP(6), ns TIMESTAMP(9), z TIMESTAMP_LTZ(3), a ARRAY<INT>"
	const values = `true, -128, -9223372036854775808, 0.1, '-inf', -1234567890123456789012345678.0123456789, ` +
		`' a,"b"\n😀', unhex('00FF'), '0001-01-01', '23:59:59.5', ` +
		`'1969-12-31 23:59:59.999999', '2024-02-29 01:02:03.123456789', '2024-06-01 12:00:00+05:30', [1, NULL]`
	u, cluster := newKafkaUser(t)
	u.run("SET TIME ZONE 'Asia/Tokyo'")
	for i, c := range []struct{ options, columns, values string }{
		{
			"'format'='json'",
			scalars + ", r ROW<k MAP<STRING, ARRAY<DATE>>>",
			values + ", {'k': map('x', [DATE '2024-01-01'])}",
		},
		{"'format'='json', 'json.timestamp-format.standard'='ISO-8601'", scalars, values},
		{"'format'='json', 'json.timestamp-unit'='seconds'", scalars, values},
		{"'format'='csv'", scalars + ", r ROW<a INT, b STRING>", values + ", {'a': 1, 'b': 'x,y'}"},
		{"'format'='csv', 'csv.quote-character'='|', 'csv.escape-character'='a'", scalars, values},
		{"'format'='csv', 'csv.disable-quote-character'='true', 'csv.escape-character'='^'", scalars, values},
		{
			`'format'='csv', 'csv.field-delimiter'='\\t', 'csv.null-literal'='n/a'`,
			"s STRING, e STRING, n INT",
			"NULL, '', NULL",
		},
		{"'format'='raw'", "y BYTES", "unhex('00FF')"},
		{"'format'='raw', 'raw.endianness'='little-endian'", "d DOUBLE", "-2.5"},
		{"'format'='raw'", "n SMALLINT", "-2"},
	} {
		table := fmt.Sprint("t", i)
		u.run(
			cluster.Table(table, c.columns, topicOptions(table), c.options),
			"CREATE OR REPLACE TABLE local AS FROM "+table+" LIMIT 0",
			"INSERT INTO "+table+" VALUES ("+c.values+")",
			"INSERT INTO local VALUES ("+c.values+")",
		)
		u.expect("SELECT COLUMNS(*)::STRING FROM "+table, u.run("SELECT COLUMNS(*)::STRING FROM local"))
	}
}

func TestTimestampsAsProducersWriteThem(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for i, c := range []struct{ unit, values string }{
		{"seconds", `1709208000.5;"1709208000.5";1.7092080005e9;"2024-02-29T12:00:00.5Z"`},
		{"milliseconds", `1709208000500;"1709208000500"`},
		{"microseconds", `1709208000500000;"2024-02-29T13:00:00,5+0100";` +
			`"2024-02-29 07:00:00.500-05";"2024-02-29T13:00:00.5+01:00[Europe/Paris]"`},
	} {
		topic := fmt.Sprint("t", i)
		cluster.CreateTopic(t, topic, 1)
		for value := range strings.SplitSeq(c.values, ";") {
			cluster.Produce(t, topic, `{"ts":`+value+`}`)
		}
		u.run(cluster.DDL(topic, topic, "ts TIMESTAMP(3)", bounded, "'json.timestamp-unit'='"+c.unit+"'"))
		u.expect("SELECT DISTINCT ts::STRING FROM "+topic, "2024-02-29 12:00:00.5")
	}
	u.run(cluster.DDL("unstated", "t1", "ts TIMESTAMP(3)"))
	u.expectError("FROM unstated", "'timestamp-unit'")
	u.expectError("FROM t1 /*+ OPTIONS('json.timestamp-unit'='seconds') */", "years 1 to 9999")
	cluster.CreateTopic(t, "named", 1)
	cluster.Produce(t, "named", `{"ts":"2024-02-29T13:00:00[Europe/Paris]"}`)
	u.run(cluster.DDL("named", "named", "ts TIMESTAMP_LTZ(3)", bounded))
	u.expectError("FROM named", "Europe/Paris")
}

func TestCSVMessages(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "\uFEFF1,a,1;2\r\n", "# a comment", ` 2 ,"b,""c""",`, ",,",
		"3,too few", "x,y,", "4,\xff,", `5,"open,`, "6,a,\n7,b,")
	u.run(cluster.Table("s", "n INT, s STRING, a ARRAY<INT>", topicOptions("t"),
		"'format'='csv', 'csv.allow-comments'='true'"))
	u.expectError("FROM s", "offset 4", "it has 2 fields, and the table 3", "'csv.ignore-parse-errors'")
	u.expect("FROM s /*+ OPTIONS('csv.ignore-parse-errors'='true') */",
		`1|a|[1,2] 2|b,"c"|[] (null)||[] 3|too few|(null) (null)|y|[] 4|(null)|[] 6|a|[] 7|b|[]`)
	testkit.Equal(t, u.meters[len(u.meters)-1].Skipped.Load(), 1)
	testkit.Contains(t, u.log.String(), "Read a malformed field as NULL (3 so far)")
}

func TestKeyAndValueHaveFormatsOfTheirOwn(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "t", Key: []byte("eu,1"), Value: []byte(`{"id":10}`)},
		&kgo.Record{Topic: "t", Value: []byte(`{"id":20}`)},
		&kgo.Record{Topic: "t", Key: []byte("us,3")},
		&kgo.Record{Topic: "t", Key: []byte("bad"), Value: []byte(`{}`)})
	u.run(cluster.Table("s", "id INT, k_region STRING, k_id INT", topicOptions("t"),
		"'value.format'='json', 'key.format'='csv', 'key.fields'='k_region;k_id', "+
			"'key.fields-prefix'='k_', 'value.fields-include'='EXCEPT_KEY'"))
	rows, err := u.try("FROM s")
	testkit.Equal(t, rows, "10|eu|1 20|(null)|(null)")
	testkit.Fails(t, err, "offset 3", "in its key", "'key.csv.ignore-parse-errors'")
}

func TestColumnsAreInferredFromASample(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 2)
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "t", Key: []byte(`{"id":1}`),
			Value: []byte(`{"id":1,"price":2,"big":12345678901234567890.5,` +
				`"at":"2024-01-01T00:00:00Z","mixed":1,"a b":null}`)},
		&kgo.Record{Topic: "t", Key: []byte(`{"id":2}`),
			Value: []byte(`{"id":2,"price":2.5,"mixed":"x","lines":[{"sku":"a"},{"n":true}]}`)})
	u.run(cluster.DDL("s", "t", "", bounded), cluster.LookupDDL("t", ""))
	u.expect("DESCRIBE s", "id|bigint|(null) price|double|(null) big|decimal(38,1)|(null) at|timestamp|(null) "+
		"mixed|string|(null) a b|string|(null) lines|array<struct<sku:string,n:boolean>>|(null)")
	u.expect("SELECT big::STRING, lines[2].n FROM s", "12345678901234567890.5|(null) (null)|true")
	u.expect("SELECT sum(price) FROM t", "4.5")
	// The columns are fixed now, and the DDL makes the same table again.
	cluster.Produce(t, "t", `{"later":1}`, "no JSON")
	ddl := u.run("SHOW CREATE TABLE s")
	u.run("DROP TABLE s", ddl)
	u.expect("SHOW CREATE TABLE s", ddl)
	u.expect("DESCRIBE kafka.t",
		"partition|int|(null) offset|bigint|(null) timestamp|timestamp|(null) key|string|(null) value|string|(null)")

	cluster.CreateTopic(t, "c", 1)
	u.expectError(cluster.DDL("c", "c", ""), "No columns can be inferred from the 0 records")
	cluster.Produce(t, "c", "1,01234,2024-01-01")
	u.run(cluster.Table("c", "", topicOptions("c"), "'format'='csv'"))
	u.expect("DESCRIBE c", "c1|bigint|(null) c2|string|(null) c3|date|(null)")
}

func TestInferenceRoundsNoInteger(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"a":9007199254740993,"b":9007199254740993}`, `{"a":1.5,"b":1e300}`)
	u.run(cluster.DDL("s", "t", "", bounded))
	u.expect("SELECT a::STRING, b FROM s", "9007199254740993.0|9007199254740993 1.5|1e300")
}
