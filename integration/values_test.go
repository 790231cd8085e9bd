package integration

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// A value is nil, the canonical text of a scalar, a []any, or a map[string]any for a map or a struct.

// valueType is a scalar type, or a nested one of the given kind.
type valueType struct {
	*scalarType
	kind    string
	members []valueType
}

var fieldNames = []string{"a", "b"}

// sqlDialect spells types and values for one engine. Each format takes the types or the values of the members.
type sqlDialect struct {
	engine, setZone string
	types, values   map[string]string
	// strict engines take no empty collection, and have rules of their own for some nested values.
	strict bool
}

var hiveTypes = map[string]string{"array": "ARRAY<%s>", "map": "MAP<%s, %s>", "struct": "STRUCT<a: %s, b: %s>"}

var duckDBDialect = sqlDialect{engine: "duckdb", setZone: "SET TIME ZONE '%s'", types: hiveTypes,
	values: map[string]string{"array": "array(%s)", "map": "map([%s], [%s])", "struct": "named_struct('a', %s, 'b', %s)"}}

func (d sqlDialect) typeName(t valueType) string {
	if t.scalarType != nil {
		return t.nameIn(d.engine)
	}
	names := make([]any, len(t.members))
	for i, member := range t.members {
		names[i] = d.typeName(member)
	}
	return fmt.Sprintf(d.types[t.kind], names...)
}

func (d sqlDialect) randomType(r *rand.Rand, scalars []*scalarType, depth int) valueType {
	pick := func(fits func(*scalarType) bool) valueType {
		fitting := slices.DeleteFunc(slices.Clone(scalars), func(s *scalarType) bool { return !fits(s) })
		return valueType{scalarType: fitting[r.IntN(len(fitting))]}
	}
	if depth == 0 {
		return pick(func(s *scalarType) bool { return !d.strict || !s.zoned })
	}
	member := d.randomType(r, scalars, depth-1)
	switch r.IntN(3) {
	case 0:
		return valueType{kind: "array", members: []valueType{member}}
	case 1:
		key := pick(func(s *scalarType) bool {
			return s.name == "STRING" || !d.strict && (s.name == "INT" || s.name == "DATE")
		})
		return valueType{kind: "map", members: []valueType{key, member}}
	}
	return valueType{kind: "struct", members: []valueType{member, d.randomType(r, scalars, r.IntN(depth))}}
}

// randomValue returns SQL, and the value that must arrive.
func (d sqlDialect) randomValue(r *rand.Rand, t valueType, mayBeNull bool) (sql string, value any) {
	size := r.IntN(3)
	if d.strict {
		size = 1
	}
	switch {
	case mayBeNull && r.IntN(4) == 0:
		sql = "NULL"
	case t.scalarType != nil:
		text := t.random(r)
		sql, value = t.literal(d.engine, text), t.canonical(text)
	case t.kind == "struct":
		first, a := d.randomValue(r, t.members[0], true)
		second, b := d.randomValue(r, t.members[1], true)
		sql, value = fmt.Sprintf(d.values["struct"], first, second), map[string]any{"a": a, "b": b}
	case t.kind == "array":
		literals, elements := make([]string, size), make([]any, size)
		for i := range size {
			literals[i], elements[i] = d.randomValue(r, t.members[0], true)
		}
		sql, value = fmt.Sprintf(d.values["array"], strings.Join(literals, ", ")), elements
	default:
		var keys, items []string
		entries := map[string]any{}
		for range size {
			key, name := d.randomValue(r, t.members[0], false)
			item, entry := d.randomValue(r, t.members[1], true)
			if _, taken := entries[name.(string)]; !taken {
				keys, items, entries[name.(string)] = append(keys, key), append(items, item), entry
			}
		}
		sql, value = fmt.Sprintf(d.values["map"], strings.Join(keys, ", "), strings.Join(items, ", ")), entries
	}
	return "CAST(" + sql + " AS " + d.typeName(t) + ")", value
}

// arrived makes a value of a cell, or of a part of its JSON.
func arrived(t *testing.T, of valueType, cell any, nested bool) any {
	switch cell := cell.(type) {
	case nil:
		return nil
	case []byte:
		return base64.StdEncoding.EncodeToString(cell)
	case []any:
		for i := range cell {
			cell[i] = arrived(t, of.members[0], cell[i], true)
		}
		return cell
	case map[string]any:
		for _, key := range slices.Collect(maps.Keys(cell)) {
			member := of.members[1]
			if of.kind == "struct" {
				member = of.members[slices.Index(fieldNames, key)]
			}
			cell[key] = arrived(t, member, cell[key], true)
		}
		return cell
	}
	text := fmt.Sprint(cell)
	switch {
	case of.scalarType == nil:
		var parsed any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&parsed); err != nil || decoder.More() {
			t.Fatalf("%q is not JSON: %v", text, err)
		}
		return arrived(t, of, parsed, true)
	case of.floatBits > 0:
		return of.canonical(text)
	// Spark pads the fraction of a nested timestamp.
	case nested && strings.HasPrefix(of.name, "TIMESTAMP") && strings.Contains(text, "."):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// valuesArriveExact selects random values of every scalar type that the engine has, and of random nested types.
func valuesArriveExact(t *testing.T, s *server, d sqlDialect, seeds, rows int, setUp ...string) {
	submit := s.connect()
	for _, sql := range append(setUp, "SET tailgate.dialect=hive", fmt.Sprintf(d.setZone, sessionZone)) {
		submit(sql)
	}
	scalars := slices.DeleteFunc(slices.Clone(scalarTypes), func(s *scalarType) bool { return s.nameIn(d.engine) == "" })
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 5))
		var types []valueType
		for _, scalar := range scalars {
			types = append(types, valueType{scalarType: scalar})
		}
		for i := range 6 {
			types = append(types, d.randomType(r, scalars, 1+i%3))
		}
		want, literals, selects := make([][]any, rows), make([][]string, rows), make([]string, rows)
		for row := range rows {
			for _, columnType := range types {
				sql, value := d.randomValue(r, columnType, true)
				literals[row], want[row] = append(literals[row], sql), append(want[row], value)
			}
			selects[row] = fmt.Sprintf("SELECT %s, %d", strings.Join(literals[row], ", "), row)
		}
		got := fetchAll(t, submit(strings.Join(selects, " UNION ALL ")))
		slices.SortFunc(got, func(a, b []any) int { return cmp.Compare(a[len(types)].(int32), b[len(types)].(int32)) })
		testkit.Equal(t, len(got), rows)
		for row := range rows {
			for c, columnType := range types {
				if value := arrived(t, columnType, got[row][c], false); !reflect.DeepEqual(value, want[row][c]) {
					t.Errorf("seed %d: %s\n got %#v\nwant %#v", seed, literals[row][c], value, want[row][c])
				}
			}
		}
	}
}

func fetchAll(t *testing.T, operation *thrift.Operation) (rows [][]any) {
	t.Helper()
	for {
		// Pages of this size end in the middle of a byte of the null bitmap.
		page, err := operation.Fetch(t.Context(), 11)
		if errors.Is(err, io.EOF) {
			testkit.Must(t, operation.Close(t.Context()))
			return rows
		}
		testkit.Must(t, err)
		rows = append(rows, page...)
	}
}

func TestValuesOfTheEmbeddedEngineArriveExact(t *testing.T) {
	t.Setenv("TZ", "Pacific/Chatham")
	s := serve(t)
	valuesArriveExact(t, s, duckDBDialect, 12, 19, "CREATE TYPE mood AS ENUM ('glad', 'böse')")
	valuesArriveExact(t, s, duckDBDialect, 2, 19, "SET tailgate.result.spool=true")
}

func TestDeeplyNestedValuesAreJSON(t *testing.T) {
	const depth = 100
	s := serve(t)
	want := "v\n\"" + strings.Repeat(`[{""a"":`, depth) + "null" + strings.Repeat("}]", depth) + "\"\n"
	query := "SELECT " + strings.Repeat("[{a: ", depth) + "NULL" + strings.Repeat("}]", depth) + " AS v"
	testkit.Equal(t, s.sql(query), want)
}
