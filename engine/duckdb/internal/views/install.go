package views

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// install stores a view with no rows, starts it, and closes p. old is the view that gives way to it, or nil.
// All is stored in one transaction, so old goes on as it was if anything fails.
func (s *Session) install(ctx context.Context, d definition, p *plan, old *view) (*view, error) {
	defer p.close()
	m := s.manager
	d.RowsQuery = p.Select()
	d.Topics = m.topicsOf(p, d.Sources)
	if err := checkRights(s.client.Info, d.Topics); err != nil {
		return nil, err
	}
	var stopped []*view
	if old != nil {
		stopped = append(stopped, old)
	}
	created := newView(entry{definition: d, status: status{state: upkeep.Running}})
	err := m.whileStopped(ctx, stopped, func() error {
		return m.admit(d, func() error { return m.replace(ctx, old, created, p) })
	})
	if err != nil {
		return nil, err
	}
	m.startIfActive(created)
	return created, nil
}

// replace puts created in the place of old, which may be nil: in the database, in the catalog and in the list.
func (m *Manager) replace(ctx context.Context, old, created *view, p *plan) error {
	m.Catalog.AddMaterialized(created.MaterializedView)
	err := m.store(ctx, created.definition, p, old)
	kept, gone := created, old
	if err != nil {
		kept, gone = old, created
	}
	// A rebuilt view has the id that it had.
	if gone != nil && (kept == nil || kept.ID != gone.ID) {
		m.Catalog.RemoveMaterialized(gone.ID)
	}
	if kept != nil {
		m.Catalog.AddMaterialized(kept.MaterializedView)
		m.add(kept)
	}
	return err
}

// store makes a view's tables, its name and its row in the registry.
func (m *Manager) store(ctx context.Context, d definition, p *plan, old *view) error {
	if !m.Catalog.HasViewStore() {
		if err := m.Catalog.CreateViewStore(ctx, m.registry().create()); err != nil {
			return err
		}
	}
	statements, err := m.namingStatements(ctx, d, old)
	if err != nil {
		return err
	}
	// A cancel must not reach the commit, or the view could be stored without this process knowing.
	cancellable, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	stopCancelling := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer stopCancelling()
	defer m.DB.NoteDDL()
	return p.Create(cancellable, func(conn *duck.Conn, step runtime.ViewStep) error {
		if !stopCancelling() {
			return context.Cause(ctx)
		}
		return runtime.ExecAll(cancellable, conn, append(statements, m.registry().insert(d, step.Checkpoint))...)
	})
}

// namingStatements returns the statements that take old away, if there is one, and give its name to d's rows.
func (m *Manager) namingStatements(ctx context.Context, d definition, old *view) ([]string, error) {
	named := fmt.Sprintf("VIEW %s%s AS %s", d.storedName(), d.ColumnList(sqltext.DuckDB), d.GuardedQuery(d.RowsQuery))
	switch {
	case old == nil:
		return []string{"CREATE " + named}, nil
	case old.ID != d.ID:
		drops, err := m.dropStatements(ctx, old.definition)
		return append(drops, "CREATE "+named), err
	case old.RowsQuery != d.RowsQuery:
		return []string{m.registry().delete(d.ID), "CREATE OR REPLACE " + named}, nil
	}
	// A rebuilt view keeps its comments.
	return []string{m.registry().delete(d.ID)}, nil
}
