package stream

import (
	"encoding/binary"
	"errors"
	"math/big"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// newAvroDecoder is newDecoder for messages whose schemas have the ids 1, 2 and so on. The last is the latest.
func newAvroDecoder(
	tb testing.TB, columns string, nullsBadValues bool, schemas ...string,
) (format.Decoder, *column.Vector) {
	tb.Helper()
	fake := kafkatest.StartRegistry(tb)
	for i, schema := range schemas {
		fake.Add(kafkatest.Schema{Subject: "t-value", ID: uint32(i + 1), Text: schema})
	}
	declared, err := flinkddl.Parse("(" + columns + ") WITH ('connector'='kafka')")
	testkit.Must(tb, err)
	f, _, err := format.Parse("avro-confluent", "", nil, false)
	testkit.Must(tb, err)
	rows := column.NewRows(declared.Fields)
	targets := formatColumns(declared.Fields, rows.Children)
	if nullsBadValues {
		allowBadValues(targets)
	}
	env := format.Env{Log: func(string) {}, Registry: registry.New(fake.URL, "", "", nil), OutageTimeout: time.Minute}
	return f.NewDecoder(env, targets), rows
}

func allowBadValues(columns []format.Column) {
	for i := range columns {
		columns[i].OnBadValue = func(error) bool { return !columns[i].NotNull }
		allowBadValues(columns[i].Children)
	}
}

const avroOrder = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},
	{"name":"customer","type":["null","string"]},
	{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}},
	{"name":"placed","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"status","type":"string"}]}`

func avroOrderMessage(tb testing.TB) []byte {
	return kafkatest.Avro(tb, 1, avroOrder, map[string]any{
		"id": 1234567, "customer": map[string]any{"string": "customer-123"}, "amount": big.NewRat(51225, 100),
		"placed": time.UnixMilli(1709214300125), "status": "shipped",
	})
}

func BenchmarkDecodeAvro(b *testing.B) {
	const columns = "id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP"
	decode, rows := newAvroDecoder(b, columns, false, avroOrder)
	message := avroOrderMessage(b)
	b.ReportAllocs()
	for b.Loop() {
		if err := decode(b.Context(), "t", message, 0); err != nil {
			b.Fatal(err)
		}
		rows.Truncate(0)
	}
}

// FuzzAvroDecoder checks that any message gives a whole row or an error that is its own fault.
func FuzzAvroDecoder(f *testing.F) {
	const tree = `{"name":"id","type":["int","string","double","bytes"]},
		{"name":"tags","type":{"type":"map","values":["null","long","Tree"]}},
		{"name":"nothing","type":{"type":"array","items":"null"}},
		{"name":"amount","type":{"type":"bytes","logicalType":"big-decimal"}},
		{"name":"children","type":{"type":"array","items":"Tree"}}]}`
	schemas := []string{
		avroOrder, `"bytes"`, `{"type":"map","values":["string","boolean"]}`,
		`{"type":"record","name":"Tree","fields":[` + tree,
		`{"type":"record","name":"Tree","fields":[{"name":"customer","type":"string","default":"none"},` + tree,
	}
	const columns = "id INT, customer STRING, amount DECIMAL(20,1), placed TIMESTAMP(9), tags MAP<STRING, STRING>, " +
		"nothing ARRAY<INT>, children ARRAY<ROW<id SMALLINT NOT NULL, tags ROW<a DATE>, children STRING>>"
	strict, strictRows := newAvroDecoder(f, columns, false, schemas...)
	lenient, lenientRows := newAvroDecoder(f, columns, true, schemas...)
	f.Add(uint8(0), avroOrderMessage(f)[5:])
	f.Add(uint8(2), []byte("\x02\x04id\x00\x027\x00"))
	const leaf = "\x00\x02\x02\x02a\x02\x04\x00\x04\x00\x06\x02\x07\x02"
	f.Add(uint8(3), []byte(leaf+"\x02"+leaf+"\x02"+leaf+"\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, schema uint8, payload []byte) {
		message := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(int(schema)%len(schemas)+1)), payload...)
		check := func(decode format.Decoder, rows *column.Vector) bool {
			defer rows.Truncate(0)
			err := decode(t.Context(), "t", message, 0)
			_, isOtherFault := errors.AsType[*engine.Error](err)
			testkit.Equal(t, isOtherFault, false)
			if err == nil {
				rows.EndRow()
				expectWholeValues(t, rows)
			}
			return err == nil
		}
		isRead := check(strict, strictRows)
		if !check(lenient, lenientRows) && isRead {
			t.Fatal("a message is read only where bad values are refused")
		}
	})
}

// expectWholeValues checks that the children of a vector have just the values that its rows point to.
func expectWholeValues(t *testing.T, v *column.Vector) {
	if v.Type.Kind == sqltype.String {
		testkit.Equal(t, utf8.Valid(v.Data), true)
	}
	for _, child := range v.Children {
		testkit.Equal(t, child.Len(), v.Offset(v.Len()))
		expectWholeValues(t, child)
	}
}
