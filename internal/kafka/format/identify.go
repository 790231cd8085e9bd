package format

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// Guess is what a key or a value looks like. The zero Guess means like nothing in particular.
type Guess struct {
	// What describes the bytes, for a sentence that starts with "It looks like".
	What string
	// Format is the one that reads such bytes. It is empty if none does.
	Format string
	// Option is one that the format needs for them, with its Value. It is empty if there is none.
	Option, Value string
	// LacksSchema means that the bytes name a schema which no registry has shown, so its type is only a guess.
	LacksSchema bool
}

// signatures are the first bytes of files that get sent as messages, and that no format reads.
var signatures = []struct{ prefix, what string }{
	{"Obj\x01", "an Avro container file"},
	{"\xC3\x01", "Avro in its single-object encoding"},
	{"\x1F\x8B\x08", "data that the producer has compressed with gzip"},
	{"\x28\xB5\x2F\xFD", "data that the producer has compressed with zstd"},
	{"\x04\x22\x4D\x18", "data that the producer has compressed with LZ4"},
	{"\x82SNAPPY", "data that the producer has compressed with Snappy"},
	{"\xFF\x06\x00\x00sNaPpY", "data that the producer has compressed with Snappy"},
	{"PK\x03\x04", "a ZIP file"},
	{"PAR1\x15", "a Parquet file"},
	{"\xAC\xED\x00\x05", "a serialized Java object"},
	{"\x80\x04\x95", "a Python pickle"},
	{"\x80\x05\x95", "a Python pickle"},
	{"<?xml", "XML"},
	{"{\x00\"\x00", "JSON in UTF-16 without a byte order mark"},
	{"\x00{\x00\"", "JSON in UTF-16 without a byte order mark"},
}

// Identify tells what a record's key or value looks like, for advice. It may ask the registry once, briefly.
func Identify(ctx context.Context, env Env, topic string, message []byte, isKey bool) Guess {
	for _, signature := range signatures {
		if bytes.HasPrefix(message, []byte(signature.prefix)) {
			return Guess{What: signature.what}
		}
	}
	var headers []kmsg.Header
	if env.Headers != nil {
		headers = env.Headers()
	}
	frame, isFramed := registry.FrameOf(headers, message, isKey)
	// No registry gives out the id 0, which is how a small number of eight bytes starts.
	if isFramed && frame.ID != (registry.ID{}) {
		return identifyFramed(ctx, env, frame, topic+"-"+partName(isKey))
	}
	text := bytes.TrimSpace(standardJSON(message))
	switch {
	case bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[{")):
		return identifyJSON(text)
	case isPlainText(withoutByteOrderMark(message)) && (message[0] != '\n' || !isProtobuf(message)):
		return identifyText(text)
	case isProtobuf(message):
		return Guess{What: "Protobuf", Format: "protobuf"}
	case len(message) == 4 || len(message) == 8:
		return Guess{What: fmt.Sprintf("a binary number of %d bytes", len(message)), Format: "raw"}
	}
	return Guess{}
}

// identifyFramed names the format for a message that names its schema. Without a registry it goes by the payload.
func identifyFramed(ctx context.Context, env Env, frame registry.Frame, subject string) Guess {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if env.Registry != nil {
		schemaType, text, err := env.Registry.Peek(ctx, frame.ID, subject)
		if schemaType == registry.Avro && isAvroEnvelope(text) {
			return Guess{What: fmt.Sprint("Debezium's Avro with the schema ", frame.ID), Format: debeziumAvroName}
		}
		if name, isKnown := formatOfSchemaType[schemaType]; isKnown && err == nil {
			what := fmt.Sprintf("a message with the registry's %s schema %s", schemaType, frame.ID)
			return Guess{What: what, Format: name}
		}
	}
	guess := identifyPayload(frame)
	guess.What += " with the id " + frame.ID.String() + " of a schema in a registry"
	guess.LacksSchema = true
	return guess
}

// identifyPayload tells the type of a schema from what was written with it.
func identifyPayload(frame registry.Frame) Guess {
	// A zero after the id picks the first message of a .proto file.
	fields, isFirstMessage := bytes.CutPrefix(frame.Payload, []byte{0})
	switch {
	case bytes.HasPrefix(frame.Payload, []byte("{")) && jsontext.Value(frame.Payload).IsValid(lenientJSON...):
		return Guess{What: "JSON", Format: formatOfSchemaType[registry.JSON]}
	case len(frame.HeaderRest) > 0 || isFirstMessage && isProtobuf(fields):
		return Guess{What: "Protobuf", Format: formatOfSchemaType[registry.Protobuf]}
	}
	return Guess{What: "Avro", Format: formatOfSchemaType[registry.Avro]}
}

// identifyJSON tells plain JSON from Kafka Connect's envelope and from Debezium's events.
func identifyJSON(text []byte) Guess {
	members := membersOf(text)
	hasEnvelope := isConnectEnvelope(members)
	if hasEnvelope {
		members = membersOf(valueOf(members, "payload"))
	}
	isChange := valueOf(members, opField) != nil &&
		(valueOf(members, afterField) != nil || valueOf(members, beforeField) != nil)
	guess := Guess{What: "JSON", Format: "json"}
	if isChange {
		guess = Guess{What: "Debezium's JSON", Format: debeziumJSONName}
	}
	if hasEnvelope {
		guess.What += " in Kafka Connect's envelope"
		guess.Option, guess.Value = envelopeOption, "true"
	}
	return guess
}

// membersOf returns the members of the object that text starts with, as far as they can be read.
func membersOf(text []byte) []jsonMember {
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil
	}
	r := newJSONReader(jsonFormat{}, Env{})
	r.start(text)
	members, err := r.setMembersAside()
	if err != nil {
		return nil
	}
	return members
}

// isPlainText reports whether a message is UTF-8 whose only control characters are tabs and line ends.
func isPlainText(message []byte) bool {
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
	return len(message) > 0 && utf8.Valid(message) && !bytes.ContainsFunc(message, isBinary)
}

// identifyText takes text for CSV if it has one of the usual delimiters, and names the one that it has most often.
func identifyText(text []byte) Guess {
	guess := Guess{What: "plain text", Format: "raw"}
	most := 0
	for _, delimiter := range []string{",", ";", "|", "\t"} {
		if count := bytes.Count(text, []byte(delimiter)); count > most {
			most = count
			guess = Guess{What: "CSV", Format: "csv"}
			if delimiter != "," {
				guess.Option, guess.Value = "field-delimiter", strings.ReplaceAll(delimiter, "\t", `\t`)
			}
		}
	}
	return guess
}

// isProtobuf reports whether a message is nothing but well-formed fields of Protobuf, and at least one.
func isProtobuf(message []byte) bool {
	for rest := message; len(rest) > 0; {
		_, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return false
		}
		rest = rest[size:]
	}
	return len(message) > 0
}
