package values

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Dialect spells types and values for one engine.
type Dialect struct {
	engine string
	// setZone is a format that takes the session's time zone.
	setZone string
	// types and values have a format for each kind of nested type, which takes the types or values of its members.
	types, values map[string]string
	// strict engines take no empty collection, and have rules of their own for some nested values.
	strict bool
}

var hiveTypes = map[string]string{"array": "ARRAY<%s>", "map": "MAP<%s, %s>", "struct": "STRUCT<a: %s, b: %s>"}

// These are the engines' dialects.
var (
	DuckDB = Dialect{
		engine:  "duckdb",
		setZone: "SET TIME ZONE '%s'",
		types:   hiveTypes,
		values: map[string]string{
			"array": "array(%s)", "map": "map([%s], [%s])", "struct": "named_struct('a', %s, 'b', %s)",
		},
	}
	Spark = Dialect{
		engine:  "spark",
		setZone: "SET TIME ZONE '%s'",
		types:   hiveTypes,
		values: map[string]string{
			"array":  "array(%s)",
			"map":    "map_from_arrays(array(%s), array(%s))",
			"struct": "named_struct('a', %s, 'b', %s)",
		},
	}
	Trino = Dialect{
		engine:  "trino",
		setZone: "SET TIME ZONE '%s'",
		types:   map[string]string{"array": "ARRAY(%s)", "map": "MAP(%s, %s)", "struct": "ROW(a %s, b %s)"},
		values:  map[string]string{"array": "ARRAY[%s]", "map": "MAP(ARRAY[%s], ARRAY[%s])", "struct": "ROW(%s, %s)"},
	}
	Flink = Dialect{
		engine:  "flink",
		setZone: "SET table.local-time-zone=%s",
		types:   map[string]string{"array": "ARRAY<%s>", "map": "MAP<%s, %s>", "struct": "ROW<a %s, b %s>"},
		values:  map[string]string{"array": "ARRAY[%s]", "map": "MAP[%s, %s]", "struct": "ROW(%s, %s)"},
		strict:  true,
	}
)

// valueType is a scalar type, or a nested one of the given kind.
type valueType struct {
	*scalarType
	kind    string
	members []valueType
}

var fieldNames = []string{"a", "b"}

func (d Dialect) typeName(t valueType) string {
	if t.scalarType != nil {
		return t.nameIn(d.engine)
	}
	names := make([]any, len(t.members))
	for i, member := range t.members {
		names[i] = d.typeName(member)
	}
	return fmt.Sprintf(d.types[t.kind], names...)
}

func (d Dialect) randomType(r *rand.Rand, scalars []*scalarType, depth int) valueType {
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
func (d Dialect) randomValue(r *rand.Rand, t valueType, mayBeNull bool) (sql string, value any) {
	size := r.IntN(3)
	if d.strict {
		size = 1
	}
	switch {
	case mayBeNull && r.IntN(4) == 0:
		sql = "NULL"
	case t.scalarType != nil:
		text := t.random(r)
		sql = t.literal(d.engine, text)
		value = t.canonical(text)
	case t.kind == "struct":
		first, a := d.randomValue(r, t.members[0], true)
		second, b := d.randomValue(r, t.members[1], true)
		sql = fmt.Sprintf(d.values["struct"], first, second)
		value = map[string]any{"a": a, "b": b}
	case t.kind == "array":
		literals, elements := make([]string, size), make([]any, size)
		for i := range size {
			literals[i], elements[i] = d.randomValue(r, t.members[0], true)
		}
		sql = fmt.Sprintf(d.values["array"], strings.Join(literals, ", "))
		value = elements
	default:
		var keys, items []string
		entries := map[string]any{}
		for range size {
			key, name := d.randomValue(r, t.members[0], false)
			item, entry := d.randomValue(r, t.members[1], true)
			if _, taken := entries[name.(string)]; !taken {
				keys = append(keys, key)
				items = append(items, item)
				entries[name.(string)] = entry
			}
		}
		sql = fmt.Sprintf(d.values["map"], strings.Join(keys, ", "), strings.Join(items, ", "))
		value = entries
	}
	return "CAST(" + sql + " AS " + d.typeName(t) + ")", value
}
