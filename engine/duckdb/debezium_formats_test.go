package duckdb

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	withConnectSchema = ", 'debezium-json.schema-include'='true'"

	connectRowFields = `[{"field":"id","type":"int32"},` +
		`{"field":"amount","type":"bytes","name":"org.apache.kafka.connect.data.Decimal",` +
		`"parameters":{"scale":"2","connect.decimal.precision":"10"}},` +
		`{"field":"d","type":"int32","name":"io.debezium.time.Date"},` +
		`{"field":"ts","type":"int64","name":"io.debezium.time.MicroTimestamp"}]`
	typedRow = `{"id":1,"amount":"BNI=","d":19782,"ts":1709214300123456}`
)

func inConnectEnvelope(payload string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":"before","type":"struct","fields":%s},`+
		`{"field":"after","type":"struct","fields":%[1]s}]},"payload":%s}`, connectRowFields, payload)
}

func TestDebeziumsTypesNeedTheirSchema(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	const want = "12.34|2024-02-29|2024-02-29 13:45:00.123456"
	insert := event("c", "null", typedRow)
	c.table("typed", "amount DECIMAL(10,2), d DATE, ts TIMESTAMP(6)", withConnectSchema,
		inConnectEnvelope(insert), inConnectEnvelope(event("u", typedRow, typedRow)), `{"schema":null,"payload":null}`)
	c.expect("SELECT COLUMNS(*)::STRING FROM typed "+boundedHint, want)
	c.declare("inferred", "typed", "", withConnectSchema)
	c.expect("SELECT COLUMNS(*)::STRING FROM inferred "+boundedHint, "1|"+want)
	c.declare("undeclared", "typed", "id INT", "")
	c.expectError("FROM undeclared", `no field "op"`, "'debezium-json.schema-include'='true'")

	c.table("bare", "", "", insert)
	c.expect("SELECT amount, d FROM bare "+boundedHint, "BNI=|19782")
	testkit.Contains(t, c.log.String(), "The messages have no schema")
	for column, setting := range map[string]string{
		"amount DECIMAL(10,2)": "decimal.handling.mode",
		"d DATE":               "time.precision.mode",
		"ts TIMESTAMP":         "time.precision.mode",
	} {
		c.run("DROP TABLE bare")
		c.declare("bare", "bare", column, "")
		c.expectError("FROM bare", "offset 0", "value.converter.schemas.enable=true", setting)
	}
	// This is what the connector writes with the settings that those errors advise.
	c.table("texts", "amount DECIMAL(10,2), d DATE, ts TIMESTAMP(6), t TIME(3)", "", event("r", "null",
		`{"amount":"12.34","d":"2024-02-29Z","ts":"2024-02-29T13:45:00.123456Z","t":"13:45:00.5Z"}`))
	c.expect("SELECT COLUMNS(*)::STRING FROM texts "+boundedHint, want+"|13:45:00.5")
}

func TestDebeziumsEnvelopeFillsMetadataColumns(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	const envelope = `{"before":%s,"after":%s,"source":{"ts_ms":%d,"db":"shop","table":"t","lsn":7},"op":%q,"ts_ms":9000}`
	c.table("t", "seen TIMESTAMP(3) METADATA FROM 'value.ingestion-timestamp' VIRTUAL, "+
		"changed TIMESTAMP(3) METADATA FROM 'value.source.timestamp' VIRTUAL, "+
		"db STRING METADATA FROM 'value.source.database' VIRTUAL, "+
		"space STRING METADATA FROM 'value.source.schema' VIRTUAL, "+
		"source MAP<STRING, STRING> METADATA FROM 'value.source.properties' VIRTUAL, "+keyedColumns, "",
		fmt.Sprintf(envelope, "null", idAndN(1, 5), 1000, "c"), fmt.Sprintf(envelope, idAndN(1, 5), idAndN(1, 6), 2000, "u"),
		deleted(1, 6))
	c.expectChanges(c.open("SELECT n, epoch_ms(seen), epoch_ms(changed), db, space IS NULL, source['lsn'] FROM t"),
		"+I|5|9000|1000|shop|true|7 -U|5|9000|2000|shop|true|7 +U|6|9000|2000|shop|true|7 "+
			"-D|6|(null)|(null)|(null)|true|(null)")
	c.expectError(c.cluster.DDL("plain", "t", "n INT, db STRING METADATA FROM 'value.source.database'"),
		"Debezium's formats")
}

func TestWhatIsNoEventOfDebeziumIsNamed(t *testing.T) {
	t.Parallel()
	c := newCDC(t)
	for i, bad := range []struct{ message, want string }{
		{idAndN(1, 2), "which needs 'format'='json'"},
		{event("x", "null", "null"), "one of c, r, u, d, t and m"},
		{event("c", "null", "null"), `"after" has no row`},
		{event("c", "null", `"{}"`), "MongoDB"},
		{event("c", "null", `{"n":1}`), `field "id": is missing`},
		{created(1, 1) + created(2, 2), "more JSON follows"},
	} {
		c.table(fmt.Sprint("t", i), keyedColumns, "", bad.message)
		c.expectError(fmt.Sprint("FROM t", i), "offset 0", bad.want)
	}
	c.expectError(c.cluster.Table("u", keyedColumns,
		"'connector'='upsert-kafka', 'topic'='t0', 'key.format'='json', 'value.format'='debezium-json'"),
		"needs the connector 'kafka'")
	c.expectError(c.cluster.DDL("k", "t0", keyedColumns, "'key.format'='debezium-json', 'key.fields'='id'"), "only values")
}

const debeziumAvroSchema = `{"type":"record","name":"Envelope","fields":[
	{"name":"before","default":null,"type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},
		{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":64,"scale":2,
			"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}},
		{"name":"rate","type":{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
			"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}],
			"connect.name":"io.debezium.data.VariableScaleDecimal"}},
		{"name":"d","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},
	{"name":"after","default":null,"type":["null","Value"]},
	{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"db","type":"string"}]}},
	{"name":"op","type":"string"}]}`

func TestDebeziumAvro(t *testing.T) {
	t.Parallel()
	u, cluster, _ := newAvroUser(t, "right", avroField(`"int"`), debeziumAvroSchema)
	row := func(cents int64) any {
		return map[string]any{"Value": map[string]any{
			"id": 1, "amount": big.NewRat(cents, 100), "rate": map[string]any{"scale": 3, "value": []byte{0xFF}}, "d": 19782,
		}}
	}
	produce := func(op string, before, after any) {
		envelope := map[string]any{"before": before, "after": after, "source": map[string]any{"db": "shop"}, "op": op}
		cluster.Produce(t, "t", string(kafkatest.Avro(t, 1, debeziumAvroSchema, envelope)))
	}
	produce("r", nil, row(1234))
	produce("u", row(1234), row(5))
	const options = "'connector'='kafka', 'topic'='t', 'format'='debezium-avro-confluent'"
	u.run(cluster.Table("inferred", "", options),
		cluster.Table("declared", "rate DECIMAL(5,4), db STRING METADATA FROM 'value.source.database'", options),
		cluster.DDL("wrong", "t", "id INT"))
	u.expect("SELECT typeof(amount), COLUMNS(*)::STRING FROM inferred "+boundedHint,
		"DECIMAL(38,2)|1|0.05|-0.001|2024-02-29")
	produce("d", row(5), nil)
	u.expectChanges(u.open("SELECT amount::STRING FROM inferred"), "+I|12.34 -U|12.34 +U|0.05 -D|0.05")
	u.expectChanges(u.open("SELECT rate::STRING, db FROM declared LIMIT 1"), "+I|-0.0010|shop")
	u.expectError("FROM wrong", "looks like Debezium's Avro", "'format'='debezium-avro-confluent'")
	cluster.Produce(t, "t", "\x00\x00\x00\x00\x00\x02")
	u.expectError("SELECT count(*) FROM inferred", `no field "op"`)
}
