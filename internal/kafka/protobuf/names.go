package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Messages returns the messages of the schema's own file, each before those that are nested in it.
func (s *Schema) Messages() []protoreflect.MessageDescriptor {
	return appendMessages(nil, s.root.Messages())
}

// appendMessages appends messages and those that are nested in them, without the entries of maps.
func appendMessages(
	all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors,
) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			all = appendMessages(append(all, message), message.Messages())
		}
	}
	return all
}

// Message returns the message with a name, which is its full name in Protobuf, that of its class in Java, or its name
// within its package. For "" it returns the only message at the top of the schema's own file.
func (s *Schema) Message(name string) (protoreflect.MessageDescriptor, error) {
	if name == "" && s.root.Messages().Len() == 1 {
		return s.root.Messages().Get(0), nil
	}
	var found []protoreflect.MessageDescriptor
	for file := range s.files.RangeFiles {
		for _, message := range appendMessages(nil, file.Messages()) {
			if string(message.FullName()) == name {
				return message, nil
			}
			if isJavaClassOf(message, name) || nameInPackage(message) == name && !IsBuiltIn(message) {
				found = append(found, message)
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%q may be any of %s", name, ListNames(found))
	case name == "":
		return nil, fmt.Errorf("the schema has %s", ListNames(s.Messages()))
	}
	return nil, fmt.Errorf("the schema has no message %q, but %s", name, ListNames(s.Messages()))
}

// ListNames lists the names of some messages, for an error.
func ListNames(messages []protoreflect.MessageDescriptor) string {
	const most = 10
	if len(messages) == 0 {
		return "no message"
	}
	var names []string
	for _, message := range messages {
		names = append(names, string(message.FullName()))
	}
	slices.Sort(names)
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

func nameInPackage(message protoreflect.MessageDescriptor) string {
	return strings.TrimPrefix(string(message.FullName()), string(message.ParentFile().Package())+".")
}

// isJavaClassOf reports whether a name such as com.shop.Outer$Order is that of a message's generated class.
// The outer class may have any name, since protoc derives it by rules that differ between its versions.
func isJavaClassOf(message protoreflect.MessageDescriptor, class string) bool {
	file := message.ParentFile()
	javaPackage := string(file.Package())
	if options, _ := file.Options().(*descriptorpb.FileOptions); options.GetJavaPackage() != "" {
		javaPackage = options.GetJavaPackage()
	}
	inPackage, isInPackage := strings.CutPrefix(class, javaPackage+".")
	if !isInPackage && javaPackage != "" {
		return false
	}
	wanted := strings.ReplaceAll(nameInPackage(message), ".", "$")
	outer, inOuter, _ := strings.Cut(inPackage, "$")
	outerIsMessage := file.Messages().ByName(protoreflect.Name(outer)) != nil
	return inPackage == wanted || inOuter == wanted && !outerIsMessage
}

var errNoIndexes = errors.New("its schema's id is not followed by the indexes of a Protobuf message")

// CutIndexes reads the list that Confluent's framing has before a message, and returns the message's type and bytes.
// The list gives the place of a message in its file, then that of one nested in it, and so on. An empty list stands
// for the file's first message.
func (s *Schema) CutIndexes(payload []byte) (_ protoreflect.MessageDescriptor, rest []byte, _ error) {
	count, size := binary.Varint(payload)
	if size <= 0 || count < 0 {
		return nil, nil, errNoIndexes
	}
	rest = payload[size:]
	var message protoreflect.MessageDescriptor
	candidates := s.root.Messages()
	for range max(count, 1) {
		var index int64
		if count > 0 {
			index, size = binary.Varint(rest)
			if size <= 0 {
				return nil, nil, errNoIndexes
			}
			rest = rest[size:]
		}
		if index < 0 || index >= int64(candidates.Len()) {
			return nil, nil, fmt.Errorf("its schema has no message at the index %d", index)
		}
		message = candidates.Get(int(index))
		candidates = message.Messages()
	}
	return message, rest, nil
}

// AppendIndexes appends the list that CutIndexes reads. It fails for a message of an imported file.
func (s *Schema) AppendIndexes(dst []byte, message protoreflect.MessageDescriptor) ([]byte, error) {
	if message.ParentFile() != s.root {
		return nil, fmt.Errorf("%s is only imported by the schema", message.FullName())
	}
	var indexes []int
	for at := protoreflect.Descriptor(message); at != s.root; at = at.Parent() {
		indexes = append(indexes, at.Index())
	}
	if slices.Equal(indexes, []int{0}) {
		return append(dst, 0), nil
	}
	dst = binary.AppendVarint(dst, int64(len(indexes)))
	for _, index := range slices.Backward(indexes) {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst, nil
}
