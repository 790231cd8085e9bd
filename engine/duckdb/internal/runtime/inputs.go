package runtime

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

// inputs are the streams that a statement reads. It owns what has been opened of them.
type inputs struct {
	clusters stream.Clusters
	request  engine.Request
	// These three are keyed by a stream's definition, and are set before anything is opened.
	sources map[string]stream.Source
	wanted  map[string]ranges.Boxes
	located map[string]location

	// mu guards opened, since DuckDB's threads open scans.
	mu     sync.Mutex
	opened []closer
}

type closer interface{ Close() }

// location is a stream whose start and end have been fixed, or the error of trying that.
// The error waits for a scan: a statement such as LIMIT 0 has none, and works on a topic that is yet to be made.
type location struct {
	open stream.Open
	err  error
}

// resolve sets in.sources from the definitions that DuckDB met while it bound the statement.
func (in *inputs) resolve(definitions []string) error {
	in.sources = map[string]stream.Source{}
	for _, definition := range definitions {
		source, err := in.clusters.Resolve(definition)
		if err != nil {
			return err
		}
		in.sources[definition] = source
	}
	return nil
}

// where returns, sorted, the definitions of the sources that match.
func (in *inputs) where(matches func(stream.Source) bool) (definitions []string) {
	for definition, source := range in.sources {
		if matches(source) {
			definitions = append(definitions, definition)
		}
	}
	slices.Sort(definitions)
	return definitions
}

// checkAsOf refuses a temporal join by event time, which would get the table's present rows instead.
func (in *inputs) checkAsOf(columns []string) error {
	for _, name := range columns {
		isName := func(other string) bool { return strings.EqualFold(other, name) }
		declaresIt := func(source stream.Source) bool { return slices.ContainsFunc(source.ProcessingTimes, isName) }
		if len(in.where(declaresIt)) == 0 {
			return engine.Errorf(engine.Unsupported, "FOR SYSTEM_TIME AS OF takes only processing time: "+
				"PROCTIME(), or a stream's column that is declared AS PROCTIME(), which %s is not. "+
				"A join by event time needs the Flink engine", name)
		}
	}
	return nil
}

// locateAll fixes where the bounded streams end before the statement runs, so that all its scans agree and none
// reads what it writes. The lookup tables come last, so that no event is newer than they are.
func (in *inputs) locateAll(ctx context.Context) error {
	events := in.where(func(source stream.Source) bool { return source.Bounded && !source.IsLookup() })
	lookups := in.where(stream.Source.IsLookup)
	in.located = map[string]location{}
	for _, definition := range slices.Concat(events, lookups) {
		in.located[definition] = in.locate(ctx, definition, in.sources[definition])
	}
	return context.Cause(ctx)
}

func (in *inputs) locate(ctx context.Context, definition string, source stream.Source) location {
	open, err := source.Locate(ctx, stream.Env{Log: in.request.Log, Wanted: in.wanted[definition]})
	return location{open: open, err: err}
}

// open starts a reader of a stream, which it locates first if locateAll has not.
func (in *inputs) open(ctx context.Context, definition string, source stream.Source) (stream.Reader, error) {
	located, ok := in.located[definition]
	if !ok {
		located = in.locate(ctx, definition, source)
	}
	if located.err != nil {
		return nil, located.err
	}
	reader := located.open(ctx, in.readerEnv(definition, source))
	in.own(reader)
	return reader, nil
}

// follow starts to keep a lookup table up to date.
func (in *inputs) follow(ctx context.Context, definition string) (*stream.Lookup, error) {
	source := in.sources[definition]
	lookup, err := source.Follow(ctx, in.readerEnv(definition, source))
	if err != nil {
		return nil, err
	}
	in.own(lookup)
	return lookup, nil
}

func (in *inputs) readerEnv(definition string, source stream.Source) stream.Env {
	env := stream.Env{Log: in.request.Log, Meter: new(engine.Meter), Wanted: in.wanted[definition]}
	if in.request.Meter != nil {
		env.Meter = in.request.Meter(source.Label)
	}
	return env
}

// own has opened closed with the statement.
func (in *inputs) own(opened closer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.opened = append(in.opened, opened)
}

// close closes all that was opened. It goes backwards, since a union reads from what was opened before it.
func (in *inputs) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, opened := range slices.Backward(in.opened) {
		opened.Close()
	}
}
