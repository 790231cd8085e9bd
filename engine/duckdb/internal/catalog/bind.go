package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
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
	// unresolved has the schemas in which some name was not found to be a topic.
	unresolved []topicNames
	// topicErr says why a name that may mean a topic got no view. It matters only if DuckDB then misses a table.
	topicErr error
}

// Bind readies the catalog for a script: it gives a view to each topic that the script names,
// and finds out whether the script inserts into a stream. The script must then be run through [Binding.Run].
func (s *Session) Bind(ctx context.Context, script runtime.Script) (Binding, error) {
	insert, isInsert := script.Insert()
	bySchema, err := s.topicNamesIn(ctx, script.Names, insert.Table)
	if err != nil {
		return Binding{}, err
	}
	binding := Binding{session: s, names: script.Names}
	for _, names := range bySchema {
		if script.Main[0].IsAny("DROP", "COMMENT") {
			// These read no stream, so nothing else would check the user's rights.
			if err := names.schema.cluster.CheckAccess(false, names.qualified...); err != nil {
				return Binding{}, err
			}
		}
		err := binding.exposeNamed(ctx, names, insert.Table)
		if errors.Is(err, errAmbiguousTopic) {
			return Binding{}, err
		}
		binding.topicErr = errors.Join(binding.topicErr, err)
	}
	if isInsert {
		binding.Insert, err = s.bindInsert(ctx, script)
	}
	return binding, err
}

// exposeNamed gives views to the topics that can be found without listing them all.
// target is the table of an INSERT, or nil. That must be found at once, so its topic is looked for in a listing too.
func (b *Binding) exposeNamed(ctx context.Context, names topicNames, target []string) error {
	cluster := names.schema.cluster
	topics, err := topicsSpelledLike(ctx, cluster, names.all()...)
	if err != nil {
		return err
	}
	if err := names.checkExactTopics(ctx, topics); err != nil {
		return err
	}
	isMissing := func(name string) bool { return len(matching(name, topics)) == 0 }
	missing := slices.DeleteFunc(names.all(), func(name string) bool { return !isMissing(name) })
	if len(missing) > 0 {
		b.unresolved = append(b.unresolved, names)
	}
	if len(target) > 0 && slices.Contains(missing, target[len(target)-1]) {
		topics, err = cluster.Topics(ctx)
		if err != nil {
			return err
		}
	}
	_, err = b.session.catalog.exposeTopics(ctx, names, topics)
	return err
}

// bindInsert returns nil for an INSERT into a plain table.
func (s *Session) bindInsert(ctx context.Context, script runtime.Script) (*runtime.ViewInsert, error) {
	insert, _ := script.Insert()
	isView, err := s.isStoredAsView(ctx, insert.Table)
	if err != nil || !isView {
		return nil, err
	}
	// A topic's view outlives the topic, and is there for all users. Find goes by the brokers and this user's rights.
	target, _, err := s.Find(ctx, insert.Table)
	if err != nil {
		return nil, err
	}
	if target.Stream != nil && target.Stream.Info != "" {
		return nil, engine.Errorf(engine.Unsupported,
			"%s describes a Kafka cluster, and takes no rows", strings.Join(insert.Table, "."))
	}
	return &runtime.ViewInsert{Insert: insert, Stream: target.Stream}, nil
}

// Run calls run, which runs the script, and adds what DuckDB cannot know to an error about a missing table.
//
// Only such an error makes it list all topics. If it then finds one that was named in another letter case, it calls
// run again. That is safe, since DuckDB misses a table before it runs anything.
func (b Binding) Run(ctx context.Context, run func() (engine.Result, error)) (engine.Result, error) {
	result, err := run()
	if isNotFound(err) && len(b.unresolved) > 0 {
		anyIsNew := b.exposeListed(ctx)
		if anyIsNew && isCatalogError(err) && !b.session.runtime.InTransaction() {
			result, err = run()
		}
	}
	if err != nil {
		return nil, b.advise(hivesql.AdviseOnWindows(err))
	}
	return result, nil
}

// exposeListed looks for the unresolved names among all topics, and reports whether any has got a new view.
// It adds to b.topicErr why the others have not.
func (b *Binding) exposeListed(ctx context.Context) (anyIsNew bool) {
	for _, names := range b.unresolved {
		topics, err := names.schema.cluster.Topics(ctx)
		if err != nil {
			b.topicErr = errors.Join(b.topicErr, err)
			continue
		}
		isNew, err := b.session.catalog.exposeTopics(ctx, names, topics)
		b.topicErr = errors.Join(b.topicErr, err, names.firstMissing(topics))
		anyIsNew = anyIsNew || isNew
	}
	return anyIsNew
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Class == engine.NotFound
}

// isCatalogError reports whether an error comes from DuckDB's search for a name.
func isCatalogError(err error) bool { return strings.HasPrefix(err.Error(), "Catalog Error: ") }

// advise returns the error that the user gets for one of the script's.
func (b Binding) advise(err error) error {
	err = asDeniedRead(err)
	if b.session.HasTopicRules() || b.session.suggestsViewStore(err) {
		err = withoutSuggestedTable(err)
	}
	switch {
	case !isNotFound(err):
		return err
	case b.topicErr != nil:
		return b.topicErr
	case len(b.session.clusters) == 0 && slices.ContainsFunc(usualSchemas, b.names.HasQualifier):
		return engine.Errorf(engine.NotFound, "%s.\n%w", stream.NoClusterHint, err)
	case b.session.runtime.InTransaction() && b.namesTopicSchema():
		return engine.Errorf(engine.NotFound,
			"%w\nA topic that was never read before is not visible in a transaction that has already begun.", err)
	}
	return err
}

// usualSchemas are those of the cluster that the flag --kafka gives.
var usualSchemas = []string{"kafka", "kafka" + snapshotSuffix, "kafka" + infoSuffix}

func (b Binding) namesTopicSchema() bool {
	return slices.ContainsFunc(b.session.schemas, func(schema clusterSchema) bool {
		return schema.hasTopics() && b.names.HasQualifier(schema.name())
	})
}
