package values

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// ArriveExact selects random values of every scalar type that the engine has, and of random nested types. For each of
// so many seeds it runs one query of so many rows, in a session that has run setUp.
func ArriveExact(t *testing.T, server *harness.Server, dialect Dialect, seeds, rows int, setUp ...string) {
	session := server.Connect()
	for _, sql := range append(setUp, "SET tailgate.dialect=hive", fmt.Sprintf(dialect.setZone, sessionZone)) {
		session.Run(sql)
	}
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 5))
		types := dialect.columnTypes(r)
		want := make([][]any, rows)
		literals := make([][]string, rows)
		selects := make([]string, rows)
		for row := range rows {
			for _, columnType := range types {
				sql, value := dialect.randomValue(r, columnType, true)
				literals[row] = append(literals[row], sql)
				want[row] = append(want[row], value)
			}
			selects[row] = fmt.Sprintf("SELECT %s, %d", strings.Join(literals[row], ", "), row)
		}

		got := harness.FetchAll(t, session.Run(strings.Join(selects, " UNION ALL ")))
		// The last column has the row's number.
		slices.SortFunc(got, func(a, b []any) int { return cmp.Compare(a[len(types)].(int32), b[len(types)].(int32)) })
		testkit.Equal(t, len(got), rows)
		for row := range rows {
			for c, columnType := range types {
				value := arrived(t, columnType, got[row][c], false)
				if !reflect.DeepEqual(value, want[row][c]) {
					t.Errorf("seed %d: %s\n got %#v\nwant %#v", seed, literals[row][c], value, want[row][c])
				}
			}
		}
	}
}

// columnTypes returns every scalar type that the engine has, and then six random nested types.
func (d Dialect) columnTypes(r *rand.Rand) (types []valueType) {
	scalars := slices.DeleteFunc(slices.Clone(scalarTypes),
		func(s *scalarType) bool { return s.nameIn(d.engine) == "" })
	for _, scalar := range scalars {
		types = append(types, valueType{scalarType: scalar})
	}
	for i := range 6 {
		types = append(types, d.randomType(r, scalars, 1+i%3))
	}
	return types
}

// arrived turns a cell that has arrived, or a part of its JSON, into a value.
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
