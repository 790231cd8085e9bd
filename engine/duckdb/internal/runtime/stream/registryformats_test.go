package stream

import (
	"testing"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// The order is that of BenchmarkDecode. The further fields are for fuzzing.
const (
	orderProto = `syntax = "proto3";
		import "confluent/type/decimal.proto"; import "google/protobuf/any.proto";
		import "google/protobuf/duration.proto"; import "google/type/date.proto";
		import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto";
		import "google/protobuf/wrappers.proto"; import "google/type/timeofday.proto";
		message Order { int64 id = 1; string customer = 2; confluent.type.Decimal amount = 3;
			google.protobuf.Timestamp placed = 4; string status = 5; google.protobuf.Duration took = 6;
			google.type.Date due = 7; google.type.TimeOfDay opens = 8; google.protobuf.UInt64Value count = 9;
			google.protobuf.Value extra = 10; google.protobuf.Any packed = 11; Order next = 12; }`
	orderAsProto = "\x08\x87\xad\x4b\x12\x0ccustomer-123\x1a\x07\x0a\x03\x00\xc8\x19\x18\x02" +
		"\x22\x0b\x08\xdc\x92\x82\xaf\x06\x10\xc0\xb2\xcd\x3b\x2a\x07shipped"
	orderAsJSON = `{"id":1234567,"customer":"customer-123","amount":512.25,` +
		`"placed":"2024-02-29 13:45:00.125","status":"shipped"}`
	orderColumnList = "id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP"

	protoFrame = "\x00\x00\x00\x00\x01"
	jsonFrame  = "\x00\x00\x00\x00\x02"
)

// orderDecoder returns a decoder of orders. The format "decoded" is that of a topic without DDL.
func orderDecoder(tb testing.TB, name, columns string) (format.Decoder, *column.Vector) {
	fake := kafkatest.StartRegistry(tb,
		kafkatest.Schema{Subject: "orders-value", ID: 1, Type: registry.Protobuf, Text: orderProto},
		kafkatest.Schema{Subject: "other", ID: 2, Type: registry.JSON, Text: "{}"})
	env := format.Env{
		Log:      func(string) {},
		Registry: registry.New(fake.URL, "", "", nil),
		ReadFile: func(string) ([]byte, error) { return []byte(orderProto), nil },
	}
	declared, err := flinkddl.Parse("(" + columns + ") WITH ('connector'='kafka')")
	testkit.Must(tb, err)
	f := format.DecodedText
	if name != "decoded" {
		options := map[string]map[string]string{"protobuf": {"schema-file": "order.proto"}}
		f, _, err = format.Parse(name, "", options[name], false)
		testkit.Must(tb, err)
	}
	rows := column.NewRows(declared.Fields)
	return f.NewDecoder(env, formatColumns(declared.Fields, rows.Children)), rows
}

// FuzzRegistryFormats fuzzes what follows a schema's id, so that the registry is asked only once.
func FuzzRegistryFormats(f *testing.F) {
	const columns = orderColumnList + ", status INT, took DECIMAL(21,9), due DATE, opens TIME, `count` BIGINT, " +
		"extra STRING, packed STRING, `next` ROW<amount STRING, placed TIMESTAMP(9), took STRING, `next` STRING>"
	type target struct {
		frame  string
		decode format.Decoder
		rows   *column.Vector
		// takesAll means that no message is malformed.
		takesAll bool
	}
	var targets []target
	for _, c := range [][3]string{
		{"protobuf-confluent", protoFrame, columns}, {"json-confluent", jsonFrame, columns},
		{"decoded", protoFrame, "`value` STRING"}, {"decoded", jsonFrame, "`value` STRING"},
	} {
		decode, rows := orderDecoder(f, c[0], c[2])
		targets = append(targets, target{c[1], decode, rows, c[0] == "decoded"})
	}
	f.Add("\x00" + orderAsProto)
	f.Add("\x00\x2a\x011\x32\x02\x08\x01\x3a\x06\x08\x01\x10\x01\x18\x01\x42\x02\x08\x01" +
		"\x4a\x02\x08\x01\x52\x02\x20\x01\x5a\x0b\x0a\x07x/Order\x12\x00\x62\x2f" + orderAsProto[:47])
	f.Add(orderAsJSON)
	f.Fuzz(func(t *testing.T, payload string) {
		for _, target := range targets {
			target.rows.Truncate(0)
			err := target.decode(t.Context(), "orders", []byte(target.frame+payload), 0)
			if err != nil && !target.takesAll {
				continue
			}
			testkit.Must(t, err)
			for _, values := range target.rows.Children {
				testkit.Equal(t, values.Len(), 1)
				testkit.Equal(t, values.Type.Kind != sqltype.String || utf8.Valid(values.Data), true)
			}
		}
	})
}

func BenchmarkDecodeWithSchema(b *testing.B) {
	for _, c := range []struct{ format, message, columns string }{
		{"protobuf", orderAsProto, orderColumnList},
		{"protobuf-confluent", protoFrame + "\x00" + orderAsProto, orderColumnList},
		{"json-confluent", jsonFrame + orderAsJSON, orderColumnList},
		{"decoded", protoFrame + "\x00" + orderAsProto, "`value` STRING"},
	} {
		b.Run(c.format, func(b *testing.B) {
			decode, rows := orderDecoder(b, c.format, c.columns)
			message := []byte(c.message)
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(b.Context(), "orders", message, 0); err != nil {
					b.Fatal(err)
				}
				rows.Truncate(0)
			}
		})
	}
}
