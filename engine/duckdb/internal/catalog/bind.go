package catalog

import (
	"context"
	"errors"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// Binding is what the catalog has found out about a script.
type Binding struct {
	// Insert is nil unless the script is an INSERT into a view, a Kafka table or a topic.
	Insert *runtime.ViewInsert

	session *Session
	names   parsed.Names
	// topicErr says why a name that may mean a topic got no view.
	topicErr error
}

// Bind readies the catalog for a script: it gives a view to each topic that the script names,
// and finds out whether the script inserts into a stream.
func (s *Session) Bind(ctx context.Context, script runtime.Script) (Binding, error) {
	insert, isInsert := script.Insert()
	// The text alone cannot tell a topic from an alias, so most errors matter only if DuckDB then misses a table.
	topicErr := s.exposeTopics(ctx, script.Names, insert.Table)
	if errors.Is(topicErr, errAmbiguousTopic) {
		return Binding{}, topicErr
	}
	binding := Binding{session: s, names: script.Names, topicErr: topicErr}
	if !isInsert {
		return binding, nil
	}
	isView, err := s.isStoredAsView(ctx, insert.Table)
	if err != nil || !isView {
		return binding, err
	}
	// A topic's view outlives the topic, and is there for all users. Find goes by the brokers and this user's rights.
	target, _, err := s.Find(ctx, insert.Table)
	if err != nil {
		return Binding{}, err
	}
	binding.Insert = &runtime.ViewInsert{Insert: insert, Stream: target.Stream}
	return binding, nil
}

// AdviseOnTopics adds what DuckDB cannot know to its error about a missing table. It returns any other as it is.
func (b Binding) AdviseOnTopics(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	switch {
	case !ok || failure.Class != engine.NotFound:
		return err
	case b.topicErr != nil:
		return b.topicErr
	case len(b.session.clusters) == 0 && b.names.HasQualifier("kafka"):
		return engine.Errorf(engine.NotFound, "%s.\n%w", stream.NoClusterHint, err)
	case b.session.runtime.InTransaction() && b.namesCluster():
		return engine.Errorf(engine.NotFound,
			"%w\nA topic that was never read before is not visible in a transaction that has already begun.", err)
	}
	return err
}

func (b Binding) namesCluster() bool {
	for name := range b.session.clusters {
		if b.names.HasQualifier(name) {
			return true
		}
	}
	return false
}
