package duckdb

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestJSONValues(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for i, c := range []struct{ columnType, good, want, bad string }{
		{"BOOLEAN", `true;" FALSE";null;1;0;"yes"`, "true false (null) true false true", `2;"maybe";""`},
		{"TINYINT", `-128;" +7 ";1.0;1e2;-0.0`, "-128 7 1 100 0", `128;1.5;"";"abc";true;[1];1e-400;1e400`},
		{
			"BIGINT",
			`9223372036854775807;-9223372036854775808`,
			"9223372036854775807 -9223372036854775808",
			`9223372036854775808;{}`,
		},
		{"FLOAT", `0.1;"NaN";Infinity;"1.5f"`, "0.1 nan inf 1.5", `1e39;"x"`},
		{"DOUBLE PRECISION", `1e308;-2`, "1e+308 -2.0", `1e309;false`},
		{
			"DECIMAL(4,2)",
			`1.005;-1.005;"99.99";1e1;0.0004;0`,
			"1.01 -1.01 99.99 10.00 0.00 0.00",
			`100;99.995;"1,5";".";"1e"`,
		},
		{"DECIMAL(9,0)", `-999999999`, "-999999999", `1e9`},
		{"DECIMAL(18,2)", `1234567890123456.78`, "1234567890123456.78", `1e16`},
		{
			"DECIMAL(38,10)",
			`-1234567890123456789012345678.0123456789;-1;922337203.6854775808`,
			"-1234567890123456789012345678.0123456789 -1.0000000000 922337203.6854775808",
			`1e28`,
		},
		{
			"VARCHAR(2)",
			`"é\u00e9\"";12;{"a": [1]};"longer than twelve bytes"`,
			`éé" 12 {"a":[1]} longer than twelve bytes`,
			"\"\xff\";\"\\n\xff\";[\"\xff\"]",
		},
		{"BYTES", `" /w A=";""`, `\xFF\x00 `, `"*";1234`},
		{
			"DATE",
			`"2024-02-29";"1969-12-31";"2024-2-9";"1969-12-31T00:00:00Z"`,
			"2024-02-29 1969-12-31 2024-02-09 1969-12-31",
			`"2023-02-29";19000;"2024-02-29 00:00:01";"2024-02-29T01:00:00+01:00"`,
		},
		{"TIME(3)", `"01:02:03.5";"13:45"`, "01:02:03.5 13:45:00", `"25:00:00"`},
		{
			"TIMESTAMP(3)",
			`"2024-02-29 01:02:03.120";"0001-01-01T00:00:00";"2024-01-01T00:00:00+02:00"`,
			"2024-02-29 01:02:03.12 0001-01-01 00:00:00 2023-12-31 22:00:00",
			`1700000000;"2024-01-01 12:00:00 CET"`,
		},
		{"TIMESTAMP(9)", `"2024-02-29 01:02:03.123456789"`, "2024-02-29 01:02:03.123456789", `"9999-01-01 00:00:00"`},
		{"TIMESTAMP(3) WITH LOCAL TIME ZONE", `"2024-01-01 00:00:00Z"`, "2024-01-01 00:00:00+00", `"noon"`},
		{"ARRAY<ARRAY<INT>>", `[[1,null],[],null];null;[]`, "[[1, NULL], [], NULL] (null) []", `[[1],[2,"x"]];[1];{}`},
		{
			"MAP<STRING, ARRAY<INT NOT NULL>>",
			`{"a":[7],"b":null,"\u0061":[1]};{}`,
			"{a=[1], b=NULL} {}",
			`{"a":[1],"b":[null]};[]`,
		},
		{
			"ROW<a INT, `b c` ROW(d STRING)>",
			`{"b c":{"d":"x"},"z":[1]};null;{"a":1}`,
			"{'a': NULL, 'b c': {'d': x}} (null) {'a': 1, 'b c': NULL}",
			`{"a":1,"b c":5};7`,
		},
		{"INT NOT NULL", `1`, "1", `null`},
	} {
		topic := fmt.Sprint("t", i)
		cluster.CreateTopic(t, topic, 1)
		good, bad := strings.Split(c.good, ";"), strings.Split(c.bad, ";")
		// The bad ones come first, so that what they leave half-decoded would show in the good ones.
		for _, value := range append(bad, good...) {
			cluster.Produce(t, topic, `{"before":"b","v":`+value+`}`)
		}
		u.run(cluster.DDL(topic, topic, "before STRING, v "+c.columnType, bounded,
			"'json.ignore-parse-errors'='true', 'decode.bad-field'='skip-message'"))
		u.expect("SELECT v::STRING FROM "+topic, c.want)
		skipped := fmt.Sprintf(`(%d so far) at topic %q, partition 0, offset %d: field "v"`,
			len(bad), topic, len(bad)-1)
		testkit.Contains(t, u.log.String(), skipped)
	}
}

func TestNestedValuesAcrossManyChunks(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	messages := make([]string, 7000)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"n":%d,"l":[{"s":"a long enough string %d"},null,{}],"m":{"k%d":%d}}`, i, i, i, i)
	}
	cluster.Produce(t, "t", messages...)
	u.run(cluster.DDL("s", "t", "n INT, l ARRAY<ROW<s STRING>>, m MAP<STRING, INT>", bounded))
	u.expect("SELECT count(*) FROM s WHERE l[1].s = 'a long enough string ' || n "+
		"AND l[2] IS NULL AND l[3].s IS NULL AND m['k' || n] = n", "7000")
}

func TestMetadataColumns(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 2)
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("old")}, {Key: "h", Value: []byte("new")}, {Key: "none"}}
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "t", Partition: 1},
		&kgo.Record{Topic: "t", Partition: 1, Timestamp: time.UnixMilli(1500), Headers: headers,
			Value: []byte(`{"id":7,"offset":"not this"}`)})
	u.run(cluster.DDL("s", "t", "topic STRING METADATA VIRTUAL, id BIGINT, "+
		"`partition` INT METADATA, `offset` BIGINT METADATA, "+
		"at_ts TIMESTAMP(3) METADATA FROM 'timestamp', ltz TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', "+
		"headers MAP<STRING, BYTES> METADATA, "+
		"WATERMARK FOR at_ts AS at_ts - INTERVAL '5' SECOND(1)"))
	u.expect("SELECT COLUMNS(*)::STRING FROM s LIMIT 1",
		"t|7|1|1|1970-01-01 00:00:01.5|1970-01-01 00:00:01.5+00|{h=new, none=NULL}")
}

func TestMalformedMessageFailsAfterTheRowsBeforeIt(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for i, c := range [][2]string{
		{`{"n":"abc"}`, `field "n": expected an integer of 32 bits, but found "abc"`},
		{`{"n":1,}`, "invalid character"},
		{`{"n":1`, "unexpected EOF"},
		{`{"n":1} {"n"`, "after its row 1"},
		{`[{"n":1},2]`, "expected a JSON object, but found 2"},
		{`null`, "expected a JSON object"},
		{"[" + strings.Repeat("{},", 100_000) + "{}]", "more than 100000 rows"},
	} {
		topic := fmt.Sprint("t", i)
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, `{"n":1}`, ` {} `, c[0], `{"n":4}`)
		u.run(cluster.DDL(topic, topic, "n INT"), cluster.DDL("bounded_"+topic, topic, "n INT", bounded))
		for _, table := range []string{topic, "bounded_" + topic} {
			rows, err := u.read(u.open("FROM "+table), toTheEnd)
			testkit.Equal(t, rows, []string{"1", "(null)"})
			testkit.Fails(t, err, fmt.Sprintf("topic %q, partition 0, offset 2", topic), c[1], "json.ignore-parse-errors")
		}
		u.expectError("SELECT count(*) FROM bounded_"+topic, "offset 2")
	}
	u.expectError("CREATE TABLE snapshot AS FROM bounded_t0", "offset 2")
	u.expectError("FROM snapshot", "does not exist")
}

func TestSkippedMessagesAreCounted(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", append(strings.Fields(strings.Repeat("bad ", 500)), `{"n":1}`)...)
	u.run(cluster.DDL("s", "t", "n INT", bounded, "'json.ignore-parse-errors'='true'"))
	u.expect("FROM s", "1")
	testkit.Contains(t, u.log.String(), "Skipped 500 malformed messages")
	testkit.Equal(t, strings.Count(u.log.String(), "\n") < 20, true)
}

func TestMissingFields(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"userId":1}`)
	u.run(
		cluster.DDL("lax", "t", "userid INT, other INT", bounded),
		cluster.DDL("strict", "t", "userid INT, other INT", bounded, "'json.fail-on-missing-field'='true'"),
	)
	u.expect("FROM lax", "1|(null)")
	u.expectError("FROM strict", `field "other": is missing`)
	u.expect("FROM lax /*+ OPTIONS('decode.case-sensitive'='true') */", "(null)|(null)")
	testkit.Contains(t, u.log.String(), `"userId" does not fill the column "userid"`, "offset 0 fills no column")
}
