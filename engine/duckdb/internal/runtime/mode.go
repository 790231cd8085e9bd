package runtime

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// This file applies the setting tailgate.stream.mode, and has all that a user is told about it.

// sourceOf returns a definition's source. With mustEnd, a topic that would be followed is read as it stands instead,
// and wasEnded says so.
func (in *inputs) sourceOf(definition string, mustEnd bool) (_ stream.Source, wasEnded bool, _ error) {
	if mustEnd {
		if ending, ok := in.clusters.AsItStands(definition); ok {
			return ending, true, nil
		}
	}
	source, err := in.clusters.Resolve(definition)
	return source, false, err
}

// wholeSourceOf is sourceOf for a statement that must read all of its input.
func (in *inputs) wholeSourceOf(definition string) (_ stream.Source, wasEnded bool, _ error) {
	return in.sourceOf(definition, in.request.StreamMode != engine.FollowMode)
}

// endTopics has the topics that would be followed read as they stand, if the mode allows that.
// It reports whether there were any.
func (in *inputs) endTopics() (endedAny bool) {
	for _, definition := range in.where(func(source stream.Source) bool { return !source.Bounded }) {
		ending, wasEnded, _ := in.wholeSourceOf(definition) // resolve has met any error.
		if wasEnded {
			in.sources[definition] = ending
			in.logAsItStands(ending)
			endedAny = true
		}
	}
	return endedAny
}

// endless returns, sorted, the streams that have no end even in a statement that must read all of its input.
func (in *inputs) endless() []string {
	unbounded := in.where(func(source stream.Source) bool { return !source.Bounded })
	return slices.DeleteFunc(unbounded, func(definition string) bool {
		_, wasEnded, _ := in.wholeSourceOf(definition) // resolve has met any error.
		return wasEnded
	})
}

// hasPresentEnd reports whether the stream is a topic whose end the mode decides.
func (in *inputs) hasPresentEnd(definition string) bool {
	_, ok := in.clusters.AsItStands(definition)
	return ok
}

// logAsItStands tells the user once that a topic is not followed, unless that is what they have asked for.
func (in *inputs) logAsItStands(source stream.Source) {
	_, wasTold := in.toldAsItStands.LoadOrStore(source.Name, true)
	if !wasTold && in.request.StreamMode != engine.SnapshotMode {
		in.request.Log(fmt.Sprintf("The statement needs all of its input, so it reads %s as it stands.", source.Name))
	}
}

// refuseEndless returns the error for a part of a statement, named by what, that needs all of an endless stream.
func (in *inputs) refuseEndless(what, definition string, source stream.Source) error {
	const reason = "this engine sees only a few of its rows at a time"
	toRunLive, toRead := "use the Flink engine", "Read it"
	if what == plan.Aggregate {
		toRunLive = "add EMIT CHANGES or use the Flink engine"
		toRead = "Add EMIT CHANGES to keep its answer up to date, read it"
	}
	if in.hasPresentEnd(definition) {
		return engine.Errorf(engine.Unsupported, "Cannot run %s on %s, which is endless while tailgate.stream.mode "+
			"is follow: %s. To run it on the topic as it stands, %s. To run it live, %s",
			what, source.Name, reason, waysToEnd(engine.AutoMode, definition), toRunLive)
	}
	return engine.Errorf(engine.Unsupported, "Cannot run %s on %s, which is endless: %s. "+
		"%s through a subquery with a LIMIT, or use the Flink engine", what, source.Name, reason, toRead)
}

// waysToEnd lists the ways to read a topic as it stands. mode is the one to suggest.
func waysToEnd(mode engine.StreamMode, definition string) string {
	ways := []string{"SET tailgate.stream.mode=" + string(mode)}
	if name := stream.SnapshotName(definition); name != "" {
		ways = append(ways, "read "+name)
	}
	return strings.Join(ways, ", ") + ", or put " + stream.BoundedHint + " after the table's name"
}

// catchUp logs one line when a query has given all that its topics had, and waits for more. Without that line,
// a query on a quiet topic looks as if it hung.
type catchUp struct {
	log  func(line string)
	line string

	mu sync.Mutex
	// behind has the definitions of the topics that have not caught up.
	behind []string
}

// newCatchUp takes the definitions of a query's events, and returns nil if it follows no topic.
func (in *inputs) newCatchUp(events []string) *catchUp {
	topics := slices.DeleteFunc(slices.Clone(events), func(definition string) bool {
		return in.sources[definition].Bounded || !in.sources[definition].IsTopic
	})
	if len(topics) == 0 {
		return nil
	}
	var names []string
	for _, definition := range topics {
		names = append(names, in.sources[definition].Name)
	}
	line := "Caught up with " + strings.Join(slices.Compact(names), " and ") + ", and waiting for new records."
	if i := slices.IndexFunc(topics, in.hasPresentEnd); i >= 0 && !in.isLive {
		line += " To make such a query end, " + waysToEnd(engine.SnapshotMode, topics[i]) + "."
	}
	return &catchUp{log: in.request.Log, line: line, behind: topics}
}

// reached notes that a topic has caught up. A nil catchUp ignores it.
func (c *catchUp) reached(definition string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.behind, definition)
	if i < 0 {
		return
	}
	c.behind = slices.Delete(c.behind, i, i+1)
	if len(c.behind) == 0 {
		c.log(c.line)
	}
}

// logIfLimitWaits tells of a LIMIT that the topic's records cannot meet, as in a tool's preview of a small topic.
// It comes before the first row, because beeline shows no line that is logged after that until the query has ended.
func (in *inputs) logIfLimitWaits(definition string, limit int64) {
	offsets := in.progress.expected(definition)
	if offsets >= limit || in.isLive || !in.hasPresentEnd(definition) {
		return
	}
	wayOut := "SET tailgate.stream.mode=snapshot"
	if name := stream.SnapshotName(definition); name != "" {
		wayOut = "read " + name
	}
	in.request.Log(fmt.Sprintf("The LIMIT is more than the %d records that %s has, so the query may wait. "+
		"To have it end, %s.", offsets, in.sources[definition].Name, wayOut))
}
