package stream

import (
	"encoding/csv"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// newTableDecoder returns the decoder of a table with the columns and the options.
func newTableDecoder(tb testing.TB, columns, options string) *rowDecoder {
	tb.Helper()
	declared, err := parseTable("(" + columns + ") WITH ('connector'='kafka', 'topic'='t', " +
		"'properties.bootstrap.servers'='broker:1', " + options + ")")
	testkit.Must(tb, err)
	k, err := newKafkaTable(declared, nil)
	testkit.Must(tb, err)
	return newRowDecoder(k, Cluster{}, Env{Log: func(string) {}, Meter: new(engine.Meter)})
}

// checkWellFormed fails for a vector that DuckDB must not be given: one whose children do not fit its offsets, or with
// text that is not UTF-8, a NULL that its field forbids or a map that repeats a key.
func checkWellFormed(t *testing.T, v *column.Vector) {
	t.Helper()
	for i, child := range v.Children {
		testkit.Equal(t, child.Len(), v.Offset(v.Len()))
		checkWellFormed(t, child)
		for row := range v.Len() {
			keys := map[string]bool{}
			for at := v.Offset(row); at < v.Offset(row+1) && !v.Nulls[row]; at++ {
				testkit.Equal(t, v.Type.Fields[i].NotNull && child.Nulls[at], false)
				key := string(child.AppendKey(nil, at))
				testkit.Equal(t, v.Type.Kind == sqltype.Map && i == 0 && keys[key], false)
				keys[key] = true
			}
		}
	}
	for row := range v.Len() {
		switch v.Type.Kind {
		case sqltype.Struct:
			testkit.Equal(t, v.Offset(row+1), row+1)
		case sqltype.String:
			testkit.Equal(t, utf8.Valid(v.Data[v.Offset(row):v.Offset(row+1)]), true)
		}
	}
}

// fuzzedTable has two decoders of a table, of which the second ignores errors.
type fuzzedTable struct{ strict, lenient *rowDecoder }

func newFuzzedTable(f *testing.F, columns, options, ignoring string) fuzzedTable {
	return fuzzedTable{newTableDecoder(f, columns, options), newTableDecoder(f, columns, options+", "+ignoring)}
}

// read returns a record's rows. Where the strict decoder gives any, the lenient one must give the same.
func (table fuzzedTable) read(t *testing.T, record kafka.Record) *column.Vector {
	t.Helper()
	strict, lenient := table.strict, table.lenient
	strict.rows.Truncate(0)
	lenient.rows.Truncate(0)
	_, err := lenient.add(t.Context(), &record)
	testkit.Must(t, err)
	checkWellFormed(t, lenient.rows)

	_, err = strict.add(t.Context(), &record)
	checkWellFormed(t, strict.rows)
	if err != nil {
		failure, _ := errors.AsType[*engine.Error](err)
		testkit.Equal(t, failure.Class, engine.Data)
		testkit.Equal(t, strict.rows.Len(), 0)
		return strict.rows
	}
	testkit.Equal(t, lenient.rows.Len(), strict.rows.Len())
	for row := range strict.rows.Len() {
		testkit.Equal(t, lenient.rows.AppendKey(nil, row), strict.rows.AppendKey(nil, row))
	}
	return strict.rows
}

func BenchmarkDecodeUndeclared(b *testing.B) {
	k, err := newKafkaTable(undeclaredTable(Definition{Cluster: "kafka", Topic: "t"}), nil)
	testkit.Must(b, err)
	d := newRowDecoder(k, Cluster{}, Env{})
	record := kafka.Record{
		Time:  time.Now(),
		Key:   []byte("customer-123"),
		Value: []byte(`{"id":1234567,"customer":"customer-123","amount":512.25,"status":"shipped"}`),
	}
	ctx := b.Context()
	for b.Loop() {
		if _, err := d.add(ctx, &record); err != nil {
			b.Fatal(err)
		}
		if d.rows.Len() == maxBatchRows {
			d.rows.Truncate(0)
		}
	}
}

func FuzzJSON(f *testing.F) {
	const columns = "id INT, s STRING, x DOUBLE, m DECIMAL(20,2), y BYTES, ts TIMESTAMP(9), d DATE, t TIME, " +
		"a ARRAY<ROW<n INT NOT NULL, b BOOLEAN>>, kv MAP<STRING, ARRAY<STRING>>, o BIGINT METADATA FROM 'offset'"
	f.Add([]byte(`{"id":1}`),
		[]byte(`[{"S":{"a": "\ud83d"},"x":NaN,"m":"1e3","y":"/wA=","id":1,"id":2},{}] {"t":"13:45"}`))
	f.Add([]byte(`7`), []byte("\uFEFF{\"a\":[{\"n\":1},{\"n\":null,\"b\":[0]}],\"kv\":{\"k\":[\"\n\"],\"k\":null}}"))
	f.Add([]byte(``), []byte(`{"ts":"2024-02-29 13:45:00 +0000 UTC","d":"2024-2-9"}`))
	f.Add([]byte(`{}`), []byte(`{"schema":{"type":"struct","fields":[{"field":"kv","type":"map","values":{}},`+
		`{"field":"m","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},`+
		`{"field":"s","name":"io.debezium.data.VariableScaleDecimal"},{"field":"ts","name":"io.debezium.time.Date"}]},`+
		`"payload":{"m":"BNI=","s":{"scale":1,"value":"/w=="},"ts":19782,"kv":[[1,["a"]]]}}`))
	const ignoring = "'json.ignore-parse-errors'='true', 'key.json.ignore-parse-errors'='true'"
	const options = "'format'='json', 'key.format'='json', 'key.fields'='id'"
	plain := newFuzzedTable(f, columns, options, ignoring)
	wrapped := newFuzzedTable(f, columns,
		options+", 'json.schema-include'='true', 'decode.shared-columns'='key'", ignoring)
	f.Fuzz(func(t *testing.T, key, value []byte) {
		plain.read(t, kafka.Record{Key: key, Value: value})
		wrapped.read(t, kafka.Record{Key: key, Value: value})
	})
}

func FuzzCSV(f *testing.F) {
	f.Add([]byte("1,\"a\"\"b\" ,1;2,3;x,2024-02-29\r\n# note\n2,b,,,,"))
	f.Add([]byte("1§|a^|b|§§§"))
	f.Add([]byte("a,\"b\nc\""))
	const columns = "id INT NOT NULL, s STRING, a ARRAY<INT>, r ROW<n INT NOT NULL, s STRING>, ts TIMESTAMP(3)"
	const ignoring = "'csv.ignore-parse-errors'='true'"
	usual := newFuzzedTable(f, columns, "'format'='csv', 'csv.allow-comments'='true'", ignoring)
	odd := newFuzzedTable(f, columns, "'format'='csv', 'csv.field-delimiter'='§', 'csv.quote-character'='|', "+
		"'csv.escape-character'='^', 'csv.null-literal'='-'", ignoring)
	texts := newFuzzedTable(f, "a STRING, b STRING", "'format'='csv'", ignoring)
	f.Fuzz(func(t *testing.T, value []byte) {
		record := kafka.Record{Value: value}
		usual.read(t, record)
		odd.read(t, record)

		// encoding/csv is the oracle for standard CSV, except that it drops a \r.
		rows := texts.read(t, record)
		lines, err := csv.NewReader(strings.NewReader(string(value))).ReadAll()
		if err != nil || len(lines) == 0 || len(lines[0]) != 2 || !utf8.Valid(value) ||
			strings.ContainsAny(string(value), "\r\uFEFF") {
			return
		}
		testkit.Equal(t, rows.Len(), len(lines))
		for row, line := range lines {
			for i, values := range rows.Children {
				testkit.Equal(t, string(values.Data[values.Offset(row):values.Offset(row+1)]), line[i])
			}
		}
	})
}
