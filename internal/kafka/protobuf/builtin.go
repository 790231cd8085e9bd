package protobuf

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	// These register the files under google/type/ and google/protobuf/, which producers import without registering.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/localized_text"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/sourcecontextpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/typepb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

// builtInTexts describes the built-in files that no Go package registers, each after its imports. Options need no
// definition, so of those there is only the message that DecimalSize reads.
var builtInTexts = [][2]string{
	{"google/protobuf/cpp_features.proto", ""},
	{"google/protobuf/java_features.proto", ""},
	{"confluent/meta.proto", `package confluent; message Meta { map<string, string> params = 2; }`},
	{"confluent/type/decimal.proto",
		`package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`},
	{"confluent/type/variant.proto", `package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }`},
	{"confluent/types/decimal.proto", `import public "confluent/type/decimal.proto";`},
}

// compiledTexts returns the compiled builtInTexts.
var compiledTexts = sync.OnceValue(func() *protoregistry.Files {
	files := new(protoregistry.Files)
	for _, source := range builtInTexts {
		// The texts are constant, and the tests compile them.
		described, _ := parseText(source[0], []byte(`syntax = "proto3";`+source[1]))
		file, _ := protodesc.NewFile(described, files)
		_ = files.RegisterFile(file)
	}
	return files
})

// builtInFile returns a file that a schema may import without giving it.
func builtInFile(name string) (_ protoreflect.FileDescriptor, found bool) {
	file, err := compiledTexts().FindFileByPath(name)
	if err != nil && (strings.HasPrefix(name, "google/protobuf/") || strings.HasPrefix(name, "google/type/")) {
		file, err = protoregistry.GlobalFiles.FindFileByPath(name)
	}
	return file, err == nil
}

// IsBuiltIn reports whether a message is one of Google's or Confluent's, and so has the fields that its name promises.
func IsBuiltIn(message protoreflect.MessageDescriptor) bool {
	_, found := builtInFile(message.ParentFile().Path())
	return found
}

// The name and the number of the option by which Confluent annotates a field.
const (
	fieldMetaName   = "confluent.field_meta"
	fieldMetaNumber = 1088
)

// DecimalSize returns the precision and the scale that a field's Confluent annotation gives. The precision is zero
// if only the scale is given, and ok is false if that is not, or if the field is nil.
func DecimalSize(field protoreflect.FieldDescriptor) (precision, scale int, ok bool) {
	if field == nil {
		return 0, 0, false
	}
	meta := fieldMeta(field)
	params := meta.Get(meta.Descriptor().Fields().ByName("params")).Map()
	number := func(name string) (int, bool) {
		text := params.Get(protoreflect.ValueOfString(name).MapKey())
		value, err := strconv.ParseInt(text.String(), 10, 16)
		return int(value), err == nil
	}
	precision, _ = number("precision")
	scale, ok = number("scale")
	return precision, scale, ok
}

// fieldMeta returns a field's annotation. One that is malformed counts as empty.
func fieldMeta(field protoreflect.FieldDescriptor) protoreflect.Message {
	file, _ := builtInFile("confluent/meta.proto")
	meta := dynamicpb.NewMessage(file.Messages().ByName("Meta"))
	options, _ := field.Options().(*descriptorpb.FieldOptions)
	merge := proto.UnmarshalOptions{Merge: true}
	// A descriptor has the option among its unknown fields.
	for rest := []byte(options.ProtoReflect().GetUnknown()); len(rest) > 0; {
		var value Value
		number, size := value.consume(rest)
		if size < 0 {
			break
		}
		if number == fieldMetaNumber && value.Type == protowire.BytesType {
			_ = merge.Unmarshal(value.Bytes, meta)
		}
		rest = rest[size:]
	}
	// Text has it as (confluent.field_meta) = {...}, or as (confluent.field_meta).params = {...}.
	var text []byte
	for _, option := range options.GetUninterpretedOption() {
		switch name := option.Name; {
		case len(name) == 0 || strings.TrimPrefix(name[0].GetNamePart(), ".") != fieldMetaName:
		case len(name) == 1:
			text = fmt.Appendf(text, "%s ", option.GetAggregateValue())
		case name[1].GetNamePart() == "params":
			text = fmt.Appendf(text, "params {%s} ", option.GetAggregateValue())
		}
	}
	if len(text) > 0 {
		_ = prototext.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, meta)
	}
	return meta
}
