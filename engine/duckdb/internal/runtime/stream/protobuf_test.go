package stream

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// oracleSchema has every kind of field, with each kind of presence.
const oracleSchema = `edition = "2023";
	enum E { ZERO = 0; ONE = 1; MINUS = -1; }
	message Inner { int32 a = 1; repeated string b = 2; oneof o { bool c = 3; bytes d = 4; } }
	message M {
		int32 i32 = 1; int64 i64 = 2 [features.field_presence = IMPLICIT]; uint32 u32 = 3; uint64 u64 = 4;
		sint32 s32 = 5; sint64 s64 = 6; fixed32 f32 = 7; fixed64 f64 = 8; sfixed32 sf32 = 9; sfixed64 sf64 = 10;
		float f = 11; double d = 12 [features.field_presence = IMPLICIT]; bool b = 13;
		string s = 14 [features.field_presence = IMPLICIT];
		bytes y = 15; E e = 16 [features.field_presence = IMPLICIT]; Inner inner = 17;
		Inner grouped = 18 [features.message_encoding = DELIMITED]; repeated sint64 numbers = 19;
		repeated float floats = 20; repeated E enums = 21; repeated Inner inners = 22; map<string, Inner> by_name = 23;
		map<sint32, E> by_number = 24; map<bool, bytes> by_flag = 25;
		oneof choice { string word = 26; Inner nested = 27; int64 far = 100000; }
	}`

// protoOracle reads messages of oracleSchema both into inferred columns and with the Protobuf library.
type protoOracle struct {
	message protoreflect.MessageDescriptor
	decode  format.Decoder
	rows    *column.Vector
}

func newProtoOracle(tb testing.TB) protoOracle {
	files := protocompile.SourceAccessorFromMap(map[string]string{"m.proto": oracleSchema})
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: files}}
	compiled, err := compiler.Compile(tb.Context(), "m.proto")
	testkit.Must(tb, err)
	env := format.Env{Log: func(string) {}, ReadFile: func(string) ([]byte, error) { return []byte(oracleSchema), nil }}
	options := map[string]string{"schema-file": "m.proto", "message-class-name": "M"}
	f, _, err := format.Parse("protobuf", "", options, false)
	testkit.Must(tb, err)
	fields, err := f.Infer(tb.Context(), env, "t", nil)
	testkit.Must(tb, err)
	rows := column.NewRows(fields)
	decode := f.NewDecoder(env, formatColumns(fields, rows.Children))
	return protoOracle{compiled[0].Messages().ByName("M"), decode, rows}
}

// compare fails if both readers take a message and disagree. It returns the error of either.
func (o protoOracle) compare(t *testing.T, encoded []byte) error {
	o.rows.Truncate(0)
	if err := o.decode(t.Context(), "t", encoded, 0); err != nil {
		return err
	}
	o.rows.EndRow()
	want := dynamicpb.NewMessage(o.message)
	if err := proto.Unmarshal(encoded, want); err != nil {
		return err
	}
	if got, want := spellCell(o.rows, 0), spellProtoMessage(want); got != want {
		t.Fatalf("%x:\n got %s\nwant %s", encoded, got, want)
	}
	return nil
}

// spellCell spells a value as spellProtoMessage does. The entries of a map are sorted.
func spellCell(v *column.Vector, row int) string {
	if v.Nulls[row] {
		return "null"
	}
	start, end := v.Offset(row), v.Offset(row+1)
	if v.Type.Kind.IsNested() {
		var items []string
		for i := start; i < end; i++ {
			var parts []string
			for _, child := range v.Children {
				parts = append(parts, spellCell(child, i))
			}
			items = append(items, strings.Join(parts, ":"))
		}
		if v.Type.Kind == sqltype.Map {
			slices.Sort(items)
		}
		return fmt.Sprint(items)
	}
	data := v.Data[start:end]
	switch v.Type.Kind {
	case sqltype.String, sqltype.Bytes:
		return fmt.Sprintf("%q", data)
	case sqltype.Boolean:
		return fmt.Sprint(data[0] == 1)
	case sqltype.Int:
		return fmt.Sprint(int32(binary.LittleEndian.Uint32(data)))
	case sqltype.BigInt:
		return fmt.Sprint(int64(binary.LittleEndian.Uint64(data)))
	case sqltype.Float:
		return fmt.Sprint(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case sqltype.Double:
		return fmt.Sprint(math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	bigEndian := slices.Clone(data)
	slices.Reverse(bigEndian)
	return new(big.Int).SetBytes(bigEndian).String()
}

func spellProtoMessage(message protoreflect.Message) string {
	var parts []string
	for i := range message.Descriptor().Fields().Len() {
		field := message.Descriptor().Fields().Get(i)
		value := message.Get(field)
		var items []string
		switch {
		case !message.Has(field) && (field.HasPresence() || field.Cardinality() == protoreflect.Repeated):
			parts = append(parts, "null")
		case field.IsMap():
			for key, item := range value.Map().Range {
				spelledKey := spellProtoValue(field.MapKey(), key.Value())
				items = append(items, spelledKey+":"+spellProtoValue(field.MapValue(), item))
			}
			parts = append(parts, fmt.Sprint(slices.Sorted(slices.Values(items))))
		case field.IsList():
			for i := range value.List().Len() {
				items = append(items, spellProtoValue(field, value.List().Get(i)))
			}
			parts = append(parts, fmt.Sprint(items))
		default:
			parts = append(parts, spellProtoValue(field, value))
		}
	}
	return "[" + strings.Join(parts, ":") + "]"
}

func spellProtoValue(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return spellProtoMessage(value.Message())
	case protoreflect.StringKind, protoreflect.BytesKind:
		return fmt.Sprintf("%q", value.Interface())
	case protoreflect.EnumKind:
		if named := field.Enum().Values().ByNumber(value.Enum()); named != nil {
			return fmt.Sprintf("%q", named.Name())
		}
		return fmt.Sprintf(`"%d"`, value.Enum())
	}
	return fmt.Sprint(value.Interface())
}

// randomProto returns a valid message that no serializer would write: its fields come in any order and repeat, its
// lists are packed in part, and some fields are unknown.
func randomProto(random *rand.Rand, message protoreflect.MessageDescriptor) (encoded []byte) {
	for range random.IntN(2 * message.Fields().Len()) {
		field := message.Fields().Get(random.IntN(message.Fields().Len()))
		wireType, contents := randomProtoValue(random, field)
		isNumber := wireType != protowire.BytesType && wireType != protowire.StartGroupType
		if field.IsList() && isNumber && random.IntN(2) == 0 {
			_, more := randomProtoValue(random, field)
			wireType, contents = protowire.BytesType, protowire.AppendBytes(nil, append(contents, more...))
		}
		encoded = append(protowire.AppendTag(encoded, field.Number(), wireType), contents...)
		if random.IntN(10) == 0 {
			encoded = protowire.AppendString(protowire.AppendTag(encoded, 999, protowire.BytesType), "unknown")
		}
	}
	return encoded
}

func randomProtoValue(random *rand.Rand, field protoreflect.FieldDescriptor) (protowire.Type, []byte) {
	bits := []uint64{0, 1, 2, math.MaxUint64, 1 << 63, 1 << 31, random.Uint64()}[random.IntN(7)]
	switch field.Kind() {
	case protoreflect.MessageKind:
		return protowire.BytesType, protowire.AppendBytes(nil, randomProto(random, field.Message()))
	case protoreflect.GroupKind:
		contents := randomProto(random, field.Message())
		return protowire.StartGroupType, protowire.AppendGroup(nil, field.Number(), contents)
	case protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType, protowire.AppendString(nil, []string{"", "a", "é\x00"}[random.IntN(3)])
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type, protowire.AppendFixed32(nil, uint32(bits))
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type, protowire.AppendFixed64(nil, bits)
	}
	return protowire.VarintType, protowire.AppendVarint(nil, bits)
}

func TestProtobufIsReadAsTheLibraryReadsIt(t *testing.T) {
	oracle := newProtoOracle(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		testkit.Must(t, oracle.compare(t, randomProto(random, oracle.message)))
	}
}

func FuzzProtobuf(f *testing.F) {
	oracle := newProtoOracle(f)
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		f.Add(randomProto(random, oracle.message))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) { _ = oracle.compare(t, encoded) })
}
