package duckdb

import (
	"context"
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func (s *session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement, err := s.parseOne(request)
	if err != nil {
		// The value of a setting need not be SQL.
		if setting, isRaw := sqltext.ParseRawSetting(request.SQL); isRaw {
			return s.runSetting(ctx, setting, request.Log)
		}
		return nil, err
	}
	if err := s.engine.checkSize(statement); err != nil {
		return nil, err
	}
	if result, err := s.runCommand(ctx, statement, request.Log); err != nil {
		return nil, err
	} else if result != nil {
		return result, nil
	}
	script, err := s.plan(ctx, statement, request.Log)
	if err != nil {
		return nil, err
	}
	if err := s.guard(ctx, script); err != nil {
		return nil, s.explain(err, nil, statement)
	}
	statement = script.Main
	topicErr := s.exposeTopics(ctx, statement)
	if errors.Is(topicErr, errAmbiguousTopic) {
		return nil, topicErr
	}
	s.engine.checkFiles(ctx, statement, request.Log)
	result, err := s.runInDuckDB(ctx, script, request)
	if duck.IsInsertIntoView(err) {
		result, err = s.insertIntoStream(ctx, script, request, err)
	}
	return result, s.explain(err, topicErr, statement)
}

// explain adds what DuckDB cannot know to its errors about missing tables and forbidden files.
func (s *session) explain(err, topicErr error, statement sqltext.Tokens) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	e := s.engine
	switch {
	case failure.Class == engine.NotFound && topicErr != nil:
		return topicErr
	case failure.Class == engine.NotFound && len(e.clusters) == 0 && len(namesAfter(statement, "kafka")) > 0:
		return engine.Errorf(engine.NotFound, "%s.\n%w", stream.NoClusterHint, err)
	case failure.Class == engine.NotFound && s.isInTransaction() && e.namesTopic(statement):
		return engine.Errorf(engine.NotFound, "%w\nA topic that was never read before is not visible in a transaction that has already begun.", err)
	case strings.Contains(failure.Message, "Error when sniffing file"):
		return engine.Errorf(engine.Data, "The CSV file's layout cannot be told. Mixed line ends or stray quotes do that, "+
			"and read_csv(path, strict_mode=false) takes them.\n%w", err)
	case failure.Class == engine.Denied && strings.Contains(failure.Message, "Cannot access"):
		return engine.Errorf(engine.Denied, "%w\nFiles must be inside the allowed directories: [%s]", err, strings.Join(e.directories, ", "))
	}
	return err
}
