package views

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const dropUsage = "DROP MATERIALIZED VIEW [IF EXISTS] name [CASCADE]"

// drop runs a DROP MATERIALIZED VIEW. r is past those words.
func (s *Session) drop(ctx context.Context, r sqltext.Reader, request engine.Request) (started *view, _ error) {
	mayBeMissing := r.Accept("IF", "EXISTS")
	path := readName(&r)
	cascades := r.Peek().Is("CASCADE")
	r.AcceptAny("CASCADE", "RESTRICT")
	if path == nil || !r.Done() {
		return nil, syntaxError(r, dropUsage)
	}
	v, err := s.find(ctx, path, mayBeMissing)
	if err != nil || v == nil {
		return nil, err
	}
	users := s.manager.usersOf(v.Object())
	if users != nil && !cascades {
		return nil, inUse(v.Object(), true, users)
	}
	err = s.dropViews(ctx, append(users, v), func(statements []string) error {
		return s.manager.Catalog.ExecTogether(ctx, statements)
	})
	if err == nil {
		logCascade(users, request.Log)
	}
	return nil, err
}

// dropViews stops the views, and has commit run the statements that drop them, all in one transaction.
func (s *Session) dropViews(ctx context.Context, views []*view, commit func(statements []string) error) error {
	if err := s.checkMayChange(views...); err != nil {
		return err
	}
	m := s.manager
	return m.whileStopped(ctx, views, func() error {
		var statements []string
		for _, v := range views {
			drops, err := m.dropStatements(ctx, v.definition)
			if err != nil {
				return err
			}
			statements = append(statements, drops...)
		}
		if err := commit(statements); err != nil {
			return err
		}
		m.DB.NoteDDL()
		m.remove(views)
		return nil
	})
}

func logCascade(dropped []*view, log func(string)) {
	if dropped != nil {
		log("CASCADE has also dropped " + listOf(dropped) + ".")
	}
}

// usersOf returns the views that would not outlive an object: those in it, and those that use it, through others too.
func (m *Manager) usersOf(object catalog.Object) (users []*view) {
	lost := []catalog.Object{object}
	for i := 0; i < len(lost); i++ {
		for _, v := range m.all() {
			isInside := lost[i].Kind == catalog.SchemaKind && lost[i].Covers(v.Object())
			if (isInside || slices.ContainsFunc(v.Sources, lost[i].Covers)) && !slices.Contains(users, v) {
				users = append(users, v)
				lost = append(lost, v.Object())
			}
		}
	}
	return users
}
