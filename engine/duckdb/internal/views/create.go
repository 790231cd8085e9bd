package views

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// create runs a CREATE MATERIALIZED VIEW. r is at its start.
func (s *Session) create(ctx context.Context, r sqltext.Reader, request engine.Request) (started *view, _ error) {
	statement, err := readCreate(r, request.SparkAnswers)
	if err != nil {
		return nil, err
	}
	d, err := s.define(ctx, statement, request.Log)
	if err != nil {
		return nil, err
	}
	_, isTaken, err := s.client.Catalog.PlaceObject(ctx, catalog.RelationKind, []string{d.Schema, d.Name})
	if err != nil {
		return nil, err
	}
	if isTaken && statement.ifNotExists {
		request.Log(d.FullName() + " exists already, and was left as it is.")
		return nil, nil
	}
	old := s.manager.named(d.Object())
	if err := s.checkPlace(d, isTaken, old, statement.orReplace); err != nil {
		return nil, err
	}
	s.manager.underway.beginCreation()
	defer s.manager.underway.endCreation()
	p, err := s.planNew(ctx, &d, request)
	if err != nil {
		return nil, err
	}
	if err := s.manager.underway.reserveSources(d); err != nil {
		p.close()
		return nil, err
	}
	return s.install(ctx, d, p, old)
}

// define returns what the statement and the session say of a new view.
func (s *Session) define(ctx context.Context, statement createStatement, log func(string)) (definition, error) {
	qualifiers, name := statement.path[:len(statement.path)-1], statement.path[len(statement.path)-1]
	if len(qualifiers) == 2 || len(qualifiers) == 1 && catalog.CheckName(qualifiers[0]) == nil {
		if err := catalog.CheckName(qualifiers[0]); err != nil {
			return definition{}, err
		}
		qualifiers = qualifiers[1:]
	}
	schema, err := s.client.Catalog.ResolveSchema(ctx, strings.Join(qualifiers, ""))
	if err != nil {
		return definition{}, err
	}
	d := definition{
		MaterializedView: catalog.MaterializedView{
			ID: s.manager.Catalog.NewViewID(), Schema: schema, Name: name, Columns: statement.columns, Query: statement.query,
		},
		Owner:      s.client.Info.User,
		SearchPath: s.client.Runtime.SearchPath(),
		TimeZone:   s.client.Runtime.TimeZone(),
	}
	// The sandbox's rules for the name of an ordinary view hold for this one too.
	ordinary, err := frontend.ReadStored("CREATE VIEW " + sqltext.Hive.QuoteName(schema, name) + " AS SELECT 1")
	if err != nil {
		return definition{}, err
	}
	_, err = s.client.Frontend.Translate(ctx, ordinary, log)
	return d, err
}

// checkPlace returns an error unless a new view may have its name. old is the view that has it now, or nil.
func (s *Session) checkPlace(d definition, isTaken bool, old *view, orReplace bool) error {
	switch {
	case old != nil && !orReplace:
		return engine.Errorf(engine.Invalid, "The materialized view %s already exists", old.FullName())
	case old != nil:
		if err := s.checkMayChange(old); err != nil {
			return err
		}
	case isTaken:
		return engine.Errorf(engine.Invalid, "%s already exists, and is no materialized view", d.FullName())
	}
	if users := s.manager.usersOf(d.Object()); users != nil {
		return inUse(d.Object(), isTaken, users)
	}
	return nil
}

// planNew plans a new view's query, and sets its Sources.
func (s *Session) planNew(ctx context.Context, d *definition, request engine.Request) (*plan, error) {
	written, err := frontend.ReadStored(d.Query)
	if err != nil {
		return nil, err
	}
	// A table with a hint is named only as written, and some others are plain only in the translation.
	queries := []sqltext.Tokens{written.Tokens}
	p, planErr := s.planAsUser(ctx, *d, request)
	if planErr == nil {
		queries = append(queries, sqltext.DuckDB.Scan(p.script.SQL).Tokens())
	}
	// This comes after the planning, which gives topics their views. Its error says why a temporary table was missed.
	d.Sources, err = s.client.Catalog.SourcesOf(ctx, queries...)
	if err == nil && slices.Contains(d.Sources, d.Object()) {
		err = engine.Errorf(engine.Invalid, "The query of %s uses that same name", d.FullName())
	}
	if err == nil {
		return p, planErr
	}
	if planErr == nil {
		p.close()
	}
	return nil, err
}

// planAsUser plans a view from its start, with the rights and the log of the statement's user.
func (s *Session) planAsUser(ctx context.Context, d definition, request engine.Request) (*plan, error) {
	own := engine.Request{Log: request.Log, Progress: func(engine.Progress) {}}
	return s.manager.plan(ctx, job{definition: d, user: s.client.Info, request: own})
}
