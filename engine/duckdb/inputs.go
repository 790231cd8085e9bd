package duckdb

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// inputs are the streams that a statement reads, by definition. It owns what has been opened of them.
type inputs struct {
	clusters stream.Clusters
	request  engine.Request
	// These three are set before anything is opened.
	sources map[string]stream.Source
	wanted  map[string]ranges.Boxes
	located map[string]location

	// mu is for DuckDB's threads, which open scans.
	mu     sync.Mutex
	opened []interface{ Close() }
}

func (in *inputs) resolve(definitions []string) (err error) {
	in.sources = map[string]stream.Source{}
	for _, definition := range definitions {
		if in.sources[definition], err = in.clusters.Resolve(definition); err != nil {
			return err
		}
	}
	return nil
}

// where returns definitions, in a fixed order.
func (in *inputs) where(holds func(stream.Source) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(in.sources)), func(definition string) bool { return !holds(in.sources[definition]) })
}

// checkAsOf refuses a temporal join by event time, which would get the table's rows of now instead.
func (in *inputs) checkAsOf(columns []string) error {
	for _, name := range columns {
		isName := func(other string) bool { return strings.EqualFold(other, name) }
		if len(in.where(func(source stream.Source) bool { return slices.ContainsFunc(source.ProcessingTimes, isName) })) == 0 {
			return engine.Errorf(engine.Unsupported, "FOR SYSTEM_TIME AS OF takes only processing time: PROCTIME(), or a stream's column that is declared AS PROCTIME(), "+
				"which %s is not. A join by event time needs the Flink engine", name)
		}
	}
	return nil
}

func (in *inputs) env(definition string, source stream.Source) stream.Env {
	env := stream.Env{Log: in.request.Log, Meter: new(engine.Meter), Wanted: in.wanted[definition]}
	if in.request.Meter != nil {
		env.Meter = in.request.Meter(source.Label)
	}
	return env
}

// location keeps its error for a scan, since a statement such as LIMIT 0 has none, and works on a topic that is yet to be made.
type location struct {
	open stream.Open
	err  error
}

func (in *inputs) locate(ctx context.Context, definition string, source stream.Source) location {
	open, err := source.Locate(ctx, stream.Env{Log: in.request.Log, Wanted: in.wanted[definition]})
	return location{open, err}
}

func (in *inputs) open(ctx context.Context, definition string, source stream.Source) (stream.Reader, error) {
	l, isLocated := in.located[definition]
	if !isLocated {
		l = in.locate(ctx, definition, source)
	}
	if l.err != nil {
		return nil, l.err
	}
	reader := l.open(ctx, in.env(definition, source))
	in.own(reader)
	return reader, nil
}

// locateAll fixes where the bounded streams end before the statement runs, so that all its scans agree and none reads what it writes.
// The lookup tables come last, so that no event is newer than they are.
func (in *inputs) locateAll(ctx context.Context, statement sqltext.Tokens) error {
	if statement[:1].Contains("DESCRIBE", "DESC", "SHOW", "EXPLAIN", "PREPARE") {
		// These mostly scan nothing, and then need no broker.
		return nil
	}
	events := in.where(func(source stream.Source) bool { return source.Bounded && !source.IsLookup() })
	in.located = map[string]location{}
	for _, definition := range append(events, in.where(stream.Source.IsLookup)...) {
		in.located[definition] = in.locate(ctx, definition, in.sources[definition])
	}
	return context.Cause(ctx)
}

func (in *inputs) follow(ctx context.Context, definition string) (*stream.Lookup, error) {
	source := in.sources[definition]
	lookup, err := source.Follow(ctx, in.env(definition, source))
	if err == nil {
		in.own(lookup)
	}
	return lookup, err
}

func (in *inputs) own(opened interface{ Close() }) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.opened = append(in.opened, opened)
}

// close goes backwards, since a union reads from what was opened before it.
func (in *inputs) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, opened := range slices.Backward(in.opened) {
		opened.Close()
	}
}
