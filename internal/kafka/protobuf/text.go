package protobuf

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// parseFile returns the descriptor of a file, whose names are yet to be resolved. No .proto text is valid base64,
// since every declaration has a semicolon or a brace.
func parseFile(name string, content []byte) (*descriptorpb.FileDescriptorProto, error) {
	encoded, err := base64.StdEncoding.AppendDecode(nil, content)
	if err != nil {
		return parseText(name, content)
	}
	file := new(descriptorpb.FileDescriptorProto)
	if err := proto.Unmarshal(encoded, file); err != nil {
		return nil, fmt.Errorf("%s is neither .proto text nor a descriptor in base64", name)
	}
	file.Name = &name
	return file, nil
}

// parseText parses .proto text. It is more lenient than protoc, because Confluent's registry is: that takes custom
// options which no import defines, and itself writes maps as messages with the option map_entry.
func parseText(name string, text []byte) (file *descriptorpb.FileDescriptorProto, err error) {
	// The parser panics on some malformed text. Its own Compiler recovers in the same way.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s cannot be parsed: %v", name, cause)
		}
	}()
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, bytes.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	file = parsed.FileDescriptorProto()
	eachMessage(file.MessageType, moveMapEntriesLast)
	if _, err := options.InterpretUnlinkedOptions(parsed); err != nil {
		return nil, err
	}
	eachMessage(file.MessageType, setEnumDefaults)
	return file, nil
}

// eachMessage calls visit with the messages and all that are nested in them.
func eachMessage(messages []*descriptorpb.DescriptorProto, visit func(*descriptorpb.DescriptorProto)) {
	for _, message := range messages {
		visit(message)
		eachMessage(message.NestedType, visit)
	}
}

// moveMapEntriesLast puts the nested messages that the parser has made up for map fields after those that are written
// out, since Confluent's indexes count only those.
func moveMapEntriesLast(message *descriptorpb.DescriptorProto) {
	var written, madeUp []*descriptorpb.DescriptorProto
	for _, nested := range message.NestedType {
		if nested.GetOptions().GetMapEntry() {
			madeUp = append(madeUp, nested)
		} else {
			written = append(written, nested)
		}
	}
	message.NestedType = slices.Concat(written, madeUp)
}

// setEnumDefaults applies the defaults that name an enum's value, which the parser leaves as options while the
// field's type is not resolved.
func setEnumDefaults(message *descriptorpb.DescriptorProto) {
	for _, field := range message.Field {
		for _, option := range field.GetOptions().GetUninterpretedOption() {
			if len(option.Name) == 1 && option.Name[0].GetNamePart() == "default" && !option.Name[0].GetIsExtension() {
				field.DefaultValue = proto.String(option.GetIdentifierValue())
			}
		}
	}
}
