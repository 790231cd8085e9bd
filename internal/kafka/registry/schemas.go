package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
)

// maxReferences bounds how many schemas are fetched for one.
const maxReferences = 200

// Schema is a parsed schema with its id.
type Schema struct {
	*avro.Schema
	ID uint32
}

// Header returns the start of a message that is written with a schema: a zero byte and the schema's id.
func Header(id uint32) []byte {
	header, _ := new(sr.ConfluentHeader).AppendEncode(nil, int(id), nil) // It never fails.
	return header
}

// CutHeader returns the id of a message's schema and the rest of the message, or false if it has no Header.
func CutHeader(message []byte) (id uint32, payload []byte, ok bool) {
	decoded, payload, err := new(sr.ConfluentHeader).DecodeID(message)
	return uint32(decoded), payload, err == nil
}

// ByID returns the schema that a message's header names.
func (c *Client) ByID(ctx context.Context, id uint32) (Schema, error) {
	l := loader{client: c}
	schema, err := l.load(ctx, fmt.Sprint("/schemas/ids/", id))
	// The answer to this request does not repeat the id.
	schema.ID = id
	return schema, err
}

// Latest returns a subject's newest schema.
func (c *Client) Latest(ctx context.Context, subject string) (Schema, error) {
	l := loader{client: c}
	return l.load(ctx, versionPath(subject, "latest"))
}

func versionPath(subject, version string) string {
	return "/subjects/" + url.PathEscape(subject) + "/versions/" + version
}

// loader fetches one schema, and parses it after those that it refers to.
type loader struct {
	client *Client
	// types has the named types of the schemas that have been parsed.
	types avro.SchemaCache
	// visited has the paths that have been fetched, so that references may form a cycle.
	visited []string
}

func (l *loader) load(ctx context.Context, path string) (Schema, error) {
	l.visited = append(l.visited, path)
	found, err := l.client.get(ctx, path)
	if err != nil {
		return Schema{}, err
	}
	schemaType := cmp.Or(found.Type, "AVRO")
	if schemaType != "AVRO" || len(l.visited) > maxReferences {
		return Schema{}, fmt.Errorf("%s %w at %s: it is %.20s, or refers to over %d others",
			l.client, ErrNotFound, path, schemaType, maxReferences)
	}
	for _, reference := range found.References {
		referenced := versionPath(reference.Subject, strconv.Itoa(reference.Version))
		if slices.Contains(l.visited, referenced) {
			continue
		}
		if _, err := l.load(ctx, referenced); err != nil {
			return Schema{}, err
		}
	}
	schema, err := l.types.Parse(found.Schema)
	if err != nil {
		return Schema{}, fmt.Errorf("%s %w at %s: %w", l.client, ErrNotFound, path, err)
	}
	return Schema{Schema: schema, ID: found.ID}, nil
}
