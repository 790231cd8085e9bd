// Package protobuf compiles Protobuf schemas without protoc, and reads messages by them. It knows nothing of columns:
// package format maps the two onto each other.
//
// Start reading at Schema. text.go parses .proto text, builtin.go has the files that need not be given, and names.go
// finds a message by its name or by Confluent's indexes. Scanner splits a message into its fields, and json.go
// shows one as JSON.
package protobuf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

const (
	// maxFiles bounds the files of one schema.
	maxFiles = 1000
	// maxTextBytes bounds the text of all those files, since its syntax tree is many times as large.
	maxTextBytes = 4 << 20
)

// Schema is a compiled file with all that it imports.
type Schema struct {
	// root is the file that was asked for. Of a descriptor set it is the last, as protoc puts imports first.
	root  protoreflect.FileDescriptor
	files *protoregistry.Files
	types *dynamicpb.Types
}

// Compile compiles the file of the given name. It calls read once for that file, and once for each import that is not
// built in. A file is .proto text, or a FileDescriptorProto in base64, as Confluent's clients may register it.
func Compile(name string, read func(name string) ([]byte, error)) (*Schema, error) {
	size := 0
	l := newLinker(func(name string) (*descriptorpb.FileDescriptorProto, error) {
		text, err := read(name)
		if err != nil {
			return nil, err
		}
		size += len(text)
		if size > maxTextBytes {
			return nil, fmt.Errorf("the schema has over %d MiB of text", maxTextBytes>>20)
		}
		return parseFile(name, text)
	})
	return l.schemaOf(name)
}

// FromDescriptorSet compiles a FileDescriptorSet, as protoc writes it with --descriptor_set_out.
func FromDescriptorSet(encoded []byte) (*Schema, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &set); err != nil || len(set.File) == 0 {
		return nil, errors.New("it is no descriptor set, and its name does not end in .proto")
	}
	var names []string
	for _, file := range set.File {
		names = append(names, file.GetName())
	}
	l := newLinker(func(name string) (*descriptorpb.FileDescriptorProto, error) {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fmt.Errorf("the descriptor set lacks %s; make it with protoc --include_imports", name)
		}
		return set.File[at], nil
	})
	return l.schemaOf(names...)
}

// linker resolves the names in files, each after the files that it imports.
type linker struct {
	load  func(name string) (*descriptorpb.FileDescriptorProto, error)
	files *protoregistry.Files
	// started has the files that have been asked for. One that is here and not in files waits for its imports.
	started map[string]bool
}

func newLinker(load func(name string) (*descriptorpb.FileDescriptorProto, error)) *linker {
	return &linker{load: load, files: new(protoregistry.Files), started: map[string]bool{}}
}

// schemaOf links the named files. The last is the schema's root.
func (l *linker) schemaOf(names ...string) (*Schema, error) {
	s := &Schema{files: l.files}
	for _, name := range names {
		file, err := l.link(name)
		if err != nil {
			return nil, err
		}
		s.root = file
	}
	s.types = dynamicpb.NewTypes(l.files)
	return s, nil
}

// link adds a file and its imports to l.files, unless it is there.
func (l *linker) link(name string) (protoreflect.FileDescriptor, error) {
	if file, err := l.files.FindFileByPath(name); err == nil {
		return file, nil
	}
	if l.started[name] {
		return nil, fmt.Errorf("%s imports itself", name)
	}
	if len(l.started) == maxFiles {
		return nil, fmt.Errorf("the schema has over %d files", maxFiles)
	}
	l.started[name] = true
	file, isBuiltIn := builtInFile(name)
	if isBuiltIn {
		return file, l.addBuiltIn(file)
	}
	described, err := l.load(name)
	if err != nil {
		return nil, err
	}
	for _, imported := range described.Dependency {
		if _, err := l.link(imported); err != nil {
			return nil, err
		}
	}
	file, err = l.resolve(described)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, withoutPrefix(err))
	}
	return file, nil
}

func (l *linker) addBuiltIn(file protoreflect.FileDescriptor) error {
	for i := range file.Imports().Len() {
		if _, err := l.link(file.Imports().Get(i).Path()); err != nil {
			return err
		}
	}
	return l.files.RegisterFile(file)
}

// resolve checks a file whose imports have been linked, and adds it to l.files.
func (l *linker) resolve(described *descriptorpb.FileDescriptorProto) (protoreflect.FileDescriptor, error) {
	// protojson relies on the fields of the well-known types, which it knows by their names.
	if described.GetPackage() == "google.protobuf" {
		return nil, errors.New("only the built-in files under google/protobuf/ may have the package google.protobuf")
	}
	file, err := protodesc.NewFile(described, l.files)
	if err == nil && file.Syntax() == protoreflect.Editions {
		// The feature message_encoding applies only to fields that are known to be messages, as they are by now.
		file, err = protodesc.NewFile(protodesc.ToFileDescriptorProto(file), l.files)
	}
	if err != nil {
		return nil, err
	}
	return file, l.files.RegisterFile(file)
}

// withoutPrefix returns the text of an error of the Protobuf library without its "proto:", after which the library
// puts either of two kinds of space.
func withoutPrefix(err error) string {
	return strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
}
