package protobuf

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const proto3 = `syntax = "proto3"; `

// compile compiles a.proto of the given files, which alternate between names and texts.
func compile(text string, others ...string) (*Schema, error) {
	files := map[string]string{"a.proto": text}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = others[i+1]
	}
	return Compile("a.proto", func(name string) ([]byte, error) {
		if text, found := files[name]; found {
			return []byte(text), nil
		}
		return nil, fmt.Errorf("there is no %s", name)
	})
}

func mustCompile(t *testing.T, text string, others ...string) *Schema {
	t.Helper()
	schema, err := compile(text, others...)
	testkit.Must(t, err)
	return schema
}

// strictlyCompiled returns what protocompile's whole compiler, which follows protoc, makes of a text.
func strictlyCompiled(t *testing.T, text string) protoreflect.FileDescriptor {
	t.Helper()
	accessor := protocompile.SourceAccessorFromMap(map[string]string{"a.proto": text})
	source := &protocompile.SourceResolver{Accessor: accessor}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(source)}
	files, err := compiler.Compile(t.Context(), "a.proto")
	testkit.Must(t, err)
	return files[0]
}

// describeFields spells all that decoding depends on.
func describeFields(message protoreflect.MessageDescriptor) (lines []string) {
	for i := range message.Fields().Len() {
		f := message.Fields().Get(i)
		line := fmt.Sprint(f.FullName(), f.Number(), f.Kind(), f.Cardinality(), f.HasPresence(), f.IsPacked(), f.IsMap(),
			f.ContainingOneof() != nil)
		switch {
		case f.IsMap():
			line += fmt.Sprint(describeFields(f.Message()))
		case f.Message() != nil:
			line += string(f.Message().FullName())
		case !f.IsList():
			line += fmt.Sprint(f.Default(), f.Enum() != nil && f.Enum().IsClosed())
		}
		lines = append(lines, line)
	}
	return lines
}

var syntaxSamples = []string{
	`package p; enum E { A = 1; B = 2; }
	message M { required int32 a = 1 [default = -0x10]; optional E e = 2 [default = B]; optional E first = 3;
		optional bytes y = 4 [default = "\x00\377"]; optional string s = 5 [default = "é\n"];
		optional double d = 6 [default = -inf]; repeated E packed = 7 [packed = true]; repeated int32 loose = 8;
		optional group G = 9 { optional int32 n = 1; } optional bool b = 10 [default = true]; extensions 100 to 200; }
	extend M { optional int32 more = 100; }`,
	proto3 + `package p.q; import "google/protobuf/timestamp.proto";
	message M { message M { int32 inner = 1; } optional int32 a = 1; M near = 2; .p.q.M far = 3; map<sint64, M> m = 4;
		oneof o { string s = 5; google.protobuf.Timestamp t = 6; } repeated int32 loose = 7 [packed = false]; }
	service S { rpc Get(M) returns (stream M); }`,
	`edition = "2023"; import "google/protobuf/java_features.proto"; option features.(pb.java).legacy_closed_enum = true;
	option features.field_presence = IMPLICIT; option features.message_encoding = DELIMITED;
	enum E { option features.enum_type = CLOSED; A = 1; B = 2; }
	message M { int32 a = 1; int32 b = 2 [features.field_presence = EXPLICIT, default = 7]; M grouped = 3;
		M plain = 4 [features.message_encoding = LENGTH_PREFIXED]; map<string, M> m = 5;
		repeated int32 loose = 6 [features.repeated_field_encoding = EXPANDED]; repeated int32 packed = 7;
		E e = 8 [features.field_presence = EXPLICIT, default = B]; }`,
}

func TestTextMeansWhatItDoesToProtoc(t *testing.T) {
	for _, text := range syntaxSamples {
		strict := strictlyCompiled(t, text)
		want := describeFields(strict.Messages().Get(0))
		testkit.Equal(t, describeFields(mustCompile(t, text).Messages()[0]), want)

		described := protodesc.ToFileDescriptorProto(strict)
		encoded, err := proto.Marshal(described)
		testkit.Must(t, err)
		testkit.Equal(t, describeFields(mustCompile(t, base64.StdEncoding.EncodeToString(encoded)).Messages()[0]), want)

		encoded, err = proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{described}})
		testkit.Must(t, err)
		fromSet, err := FromDescriptorSet(encoded)
		testkit.Must(t, err)
		testkit.Equal(t, describeFields(fromSet.Messages()[0]), want)
	}
}

func TestTextAsConfluentsRegistryHasIt(t *testing.T) {
	fields := mustCompile(t, proto3+`import "confluent/type/decimal.proto"; import "google/type/money.proto";
	message M { option (undefined.option) = true;
		repeated TagsEntry tags = 1;
		confluent.type.Decimal whole = 2 [(confluent.field_meta) = {
			doc: "x", params: [{value: "10", key: "precision"}, {value: "2", key: "scale"}]}];
		confluent.type.Decimal part = 3 [(confluent.field_meta).params = {key: "scale", value: "4"}];
		google.type.Money bare = 4;
		message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; } }`).Messages()[0].Fields()
	testkit.Equal(t, fields.Get(0).IsMap(), true)
	testkit.Equal(t, fmt.Sprint(DecimalSize(fields.Get(1))), "10 2 true")
	testkit.Equal(t, fmt.Sprint(DecimalSize(fields.Get(2))), "0 4 true")
	testkit.Equal(t, fmt.Sprint(DecimalSize(fields.Get(3))), "0 0 false")
	for _, source := range builtInTexts {
		mustCompile(t, fmt.Sprintf("import %q;", source[0]))
	}
}

func TestSchemasThatAreRefused(t *testing.T) {
	for want, files := range map[string][]string{
		"a.proto:1:44: syntax error":   {proto3 + "message M { int32 a = 1 int32 b = 2; }"},
		"cannot resolve type":          {proto3 + "message M { Absent a = 1; }"},
		"there is no b.proto":          {`import "b.proto";`},
		"a.proto imports itself":       {`import "b.proto";`, "b.proto", `import "a.proto";`},
		"only the built-in files":      {"package google.protobuf; message Timestamp {}"},
		"over 4 MiB":                   {"//" + strings.Repeat("x", maxTextBytes)},
		"nor a descriptor in base64":   {"AAAA"},
		`edition value "2024" not rec`: {`edition = "2024";`},
	} {
		_, err := compile(files[0], files[1:]...)
		testkit.Fails(t, err, want)
	}
	_, err := FromDescriptorSet([]byte(proto3))
	testkit.Fails(t, err, "no descriptor set")
}

const nestedMessages = proto3 + `package shop; option java_package = "com.shop"; import "b.proto";
	message First { message Line {} }
	message Order { map<string, string> tags = 1; message Line { message Part {} } }`

func TestMessageByName(t *testing.T) {
	schema := mustCompile(t, nestedMessages, "b.proto", "package other; message First {} message Imported {}")
	for name, want := range map[string]protoreflect.FullName{
		"shop.Order": "shop.Order", "Order.Line": "shop.Order.Line", "com.shop.Order": "shop.Order",
		"com.shop.Outer$Order": "shop.Order", "com.shop.Order$Line": "shop.Order.Line",
		"com.shop.Outer$Order$Line$Part": "shop.Order.Line.Part", "Imported": "other.Imported",
	} {
		message, err := schema.Message(name)
		testkit.Must(t, err)
		testkit.Equal(t, message.FullName(), want)
	}
	for name, want := range map[string]string{
		"": "has shop.First, shop.First.Line, shop.Order,", "First": "any of other.First, shop.First",
		"org.shop.Order": "has no message", "shop.Order.TagsEntry": "has no message",
	} {
		_, err := schema.Message(name)
		testkit.Fails(t, err, want)
	}
}

func TestIndexes(t *testing.T) {
	schema := mustCompile(t, nestedMessages, "b.proto", "message Imported {}")
	// The entry of a map is not counted where the text does not write it out.
	for indexes, name := range map[string]string{
		"\x00": "First", "\x02\x02": "Order", "\x04\x00\x00": "First.Line", "\x06\x02\x00\x00": "Order.Line.Part",
	} {
		message, rest, err := schema.CutIndexes([]byte(indexes + "rest"))
		testkit.Must(t, err)
		testkit.Equal(t, string(message.FullName())+" "+string(rest), "shop."+name+" rest")
		written, err := schema.AppendIndexes(nil, message)
		testkit.Must(t, err)
		testkit.Equal(t, string(written), indexes)
	}
	for indexes, want := range map[string]string{
		"": "not followed by", "\x01": "not followed by", "\x04\x00": "not followed by",
		"\x02\x04": "no message at the index 2", "\x02\x01": "no message at the index -1",
	} {
		_, _, err := schema.CutIndexes([]byte(indexes))
		testkit.Fails(t, err, want)
	}
	imported, err := schema.Message("Imported")
	testkit.Must(t, err)
	_, err = schema.AppendIndexes(nil, imported)
	testkit.Fails(t, err, "only imported")
}

func TestJSON(t *testing.T) {
	schema := mustCompile(t, proto3+`import "google/protobuf/any.proto";
		message M { int32 the_number = 1; google.protobuf.Any packed = 2; M next = 3; }`)
	show := func(encoded string) string {
		text, isComplete, err := schema.JSON(schema.Messages()[0], Value{Bytes: []byte(encoded)})
		return fmt.Sprintln(string(text), isComplete, err)
	}
	field := func(tag byte, contents string) string {
		return string(binary.AppendUvarint([]byte{tag}, uint64(len(contents)))) + contents
	}
	packed := func(url, contents string) string { return field(0x12, field(0x0a, url)+field(0x12, contents)) }
	testkit.Contains(t, show(""), `{"the_number":0} true <nil>`)
	testkit.Contains(t, show(field(0x1a, "\x20\x01")), `{"the_number":0,"next":{"the_number":0}} false <nil>`)
	testkit.Contains(t, show(packed("x/M", "\x08\x07"+packed("x/Other", "abc"))),
		`"packed":{"@type":"x/M","the_number":7,"packed":{"@type":"x/Other","value":"YWJj"}}} true <nil>`)
	deep := ""
	for range maxDepth {
		deep = packed("x/M", deep)
	}
	testkit.Contains(t, show(deep), "nested over 100 deep")
}

// FuzzCompile also reads a message by whatever compiles, since a lenient compiler must not let a broken type through.
func FuzzCompile(f *testing.F) {
	for _, text := range append(syntaxSamples, nestedMessages) {
		f.Add(text, []byte("\x08\x01\x12\x02\x08\x01\x22\x02\x08\x01"))
	}
	f.Fuzz(func(_ *testing.T, text string, encoded []byte) {
		schema, err := compile(text, "b.proto", "")
		if err != nil {
			return
		}
		for _, message := range schema.Messages() {
			_ = NewScanner(message).ScanAll([]Value{{Bytes: encoded}})
			_, _, _ = schema.JSON(message, Value{Bytes: encoded})
			for i := range message.Fields().Len() {
				DecimalSize(message.Fields().Get(i))
			}
		}
	})
}
