package trino

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Execute runs a statement in Trino's spelling. It translates those that Hive's clients send and Trino lacks.
func (s *session) Execute(ctx context.Context, request engine.Request) (engine.Result, error) {
	statement, err := dialect.Parse(ctx, sqltext.Trino, request)
	if err != nil {
		return nil, err
	}
	if _, _, found := statement.CutEmit(); found {
		return nil, dialect.ErrNotLive
	}
	request.Settings, err = trinoProperties(request.Settings)
	if err != nil {
		return nil, err
	}
	if setting, ok := statement.Setting(); ok {
		return s.set(ctx, setting, request)
	}
	call, catalog := statement.DriverCall()
	switch call {
	case dialect.GetSchema:
		return s.run(ctx, "SELECT current_schema", request)
	case dialect.GetCatalog:
		return s.run(ctx, "SELECT current_catalog", request)
	case dialect.SetCatalog:
		return noRows(s.useCatalog(ctx, catalog))
	}

	first := statement.First()
	switch {
	case first.IsAny("USE", "SET"):
		return s.runUseOrSet(ctx, statement, request)
	case first.IsAny("COMMIT", "ROLLBACK"):
		return s.endTransaction(ctx, statement, request)
	case first.Is("EXPLAIN"):
		// EXPLAIN ANALYZE of a write has an update type, and also rows that the user wants.
		return s.runAs(ctx, statement.SQL(), request, alwaysRows)
	}
	return s.run(ctx, statement.SQL(), request)
}

// noRows returns the outcome of a statement that has no result set.
func noRows(err error) (engine.Result, error) {
	if err != nil {
		return nil, err
	}
	return engine.NewUpdateResult(0), nil
}

// runUseOrSet runs a USE, or a SET in Trino's own syntax.
func (s *session) runUseOrSet(
	ctx context.Context, statement *dialect.Statement, request engine.Request,
) (engine.Result, error) {
	r := statement.Tokens().Reader()
	isUse := r.Accept("USE")
	if isUse || r.Accept("SET", "PATH") {
		// Trino hands these names back in a header.
		for names := r; !names.Done(); {
			if err := checkHeader("name", names.Next().Value); err != nil {
				return nil, err
			}
		}
	}
	path := r.Path()
	if isUse && slices.Equal(path, []string{"default"}) && r.Done() {
		return noRows(s.useSchema(ctx, "default", request.Log))
	}
	return s.run(ctx, statement.SQL(), request)
}

// endTransaction runs a COMMIT or a ROLLBACK. Trino refuses even those for a transaction that it has lost or expired,
// which would leave the session stuck in it. So the transaction is then forgotten here, and only a COMMIT fails.
func (s *session) endTransaction(
	ctx context.Context, statement *dialect.Statement, request engine.Request,
) (engine.Result, error) {
	result, err := s.run(ctx, statement.SQL(), request)
	if !hasErrorName(err, "UNKNOWN_TRANSACTION") {
		return result, err
	}
	s.state.set(transactionHeader, noTransaction)
	if statement.First().Is("COMMIT") {
		return nil, err
	}
	return engine.NewUpdateResult(0), nil
}

// set runs Hive's forms of SET and RESET, on Trino's session properties.
func (s *session) set(ctx context.Context, setting sqltext.Setting, request engine.Request) (engine.Result, error) {
	name := strings.ToLower(strings.TrimPrefix(setting.Key, propertyPrefix))
	switch {
	case name == "" && setting.Reset:
		s.resetProperties()
		return engine.NewUpdateResult(0), nil
	case name == "" || name == "-v":
		return s.run(ctx, "SHOW SESSION", request)
	case strings.HasPrefix(name, "kyuubi."):
		// The gateway has told the client that this does nothing.
		return engine.NewUpdateResult(0), nil
	}
	if err := checkProperty(name); err != nil {
		return nil, err
	}
	switch {
	case setting.Reset:
		return s.run(ctx, "RESET SESSION "+sqltext.Trino.QuoteName(strings.Split(name, ".")...), request)
	case setting.Assign:
		return noRows(s.setProperty(ctx, name, setting.Value))
	}
	return s.run(ctx, "SHOW SESSION LIKE "+likePattern(engine.Literal(name)), request)
}

// setProperty sets a session property, if Trino accepts it.
// It uses the header and not SET SESSION, since there Trino takes text for a property of any type.
func (s *session) setProperty(ctx context.Context, name, value string) error {
	property := map[string]string{name: value}
	if err := s.tryProperties(ctx, property); err != nil {
		return err
	}
	s.state.change(func(header http.Header) { setProperties(header, property) })
	return nil
}
