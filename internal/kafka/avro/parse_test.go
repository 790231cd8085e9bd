package avro

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestNamesAreResolvedInTheirNamespaces(t *testing.T) {
	root, err := Parse(`{"type":"record","name":"R","namespace":"a","fields":[
		{"name":"own","type":{"type":"fixed","name":"X","size":1}},
		{"name":"near","type":"X"},{"name":"far","type":"b.X"},{"name":"bare","type":{"type":"Y"}}]}`,
		`{"type":"fixed","name":"b.X","namespace":"ignored","size":2}`, `{"type":"fixed","name":"Y","size":3}`)
	testkit.Must(t, err)
	var sizes []int
	for _, field := range root.Fields {
		sizes = append(sizes, field.Type.Size)
	}
	testkit.Equal(t, sizes, []int{1, 1, 2, 3})
}

func TestSchemasThatSayNothingOfTheirBytesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{`:                                      "no JSON",
		`[["int"]]`:                              "a union is a branch of a union",
		`{"type":"array"}`:                       "expected a type",
		`{"type":"fixed","name":"F","size":-1}`:  "has no size",
		`{"type":"enum","name":"E"}`:             "has no symbols",
		`{"type":"record","name":"R"}`:           "has no list of fields",
		`{"type":"map","values":"com.x.Absent"}`: `"com.x.Absent" is not defined`,
	} {
		_, err := Parse(text)
		testkit.Fails(t, err, want)
	}
}

// FuzzSchema checks that any schema which parses can be read by, and that its defaults are values of their types.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"record","name":"R","fields":[{"name":"r","type":["R","null"],"default":{}},
		{"name":"m","aliases":["n"],"type":{"type":"map","values":{"type":"array","items":"float"}},"default":{"k":[1]}},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["A"]},"default":"A"},
		{"name":"f","type":{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":2},"default":"x"}]}`,
		[]byte("\x02\x00\x00x"))
	f.Fuzz(func(t *testing.T, text string, message []byte) {
		root, err := Parse(text)
		if err != nil {
			return
		}
		r := NewReader(message)
		r.Skip(root)
		Evolve(root, root) // It must end, though the types are cycles.
		for _, field := range root.Fields {
			if field.Default != nil {
				r := NewReader(field.Default)
				r.Skip(field.Type)
				testkit.Must(t, r.End())
			}
		}
	})
}
