package views

import (
	"slices"
	"sync"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
)

// underway keeps the creation of a view apart from DDL on its sources. Protect knows only the views that exist, and
// a new view sees only what has been committed. So whichever of the two comes second is refused here.
type underway struct {
	mu sync.Mutex
	// uncommitted has each session's DDL, from a statement's start until it or its transaction has ended.
	uncommitted map[*Session]*sessionDDL
	// creation is nil unless a view is being created. Manager.changeMu allows only one.
	creation *creation
}

type sessionDDL struct {
	changes []sandbox.Change
	// running counts the statements that have not returned.
	running int
}

type creation struct {
	// missed is the DDL that the view's planning may not have seen.
	missed []sandbox.Change
	// planned is nil until the view's sources are known.
	planned *definition
}

// around runs a session's statement, which makes this change, unless a view that it may harm is being stored.
func (u *underway) around(s *Session, change sandbox.Change, run func() error) error {
	defer u.forgetCommitted(s)
	isHarmful := change.Removes || change.Verb == "ALTER"
	if !isHarmful || change.Path == nil || change.IsTemporary {
		return run()
	}
	ddl, err := u.beginDDL(s, change)
	if err != nil {
		return err
	}
	defer u.endDDL(ddl)
	return run()
}

func (u *underway) beginDDL(s *Session, change sandbox.Change) (*sessionDDL, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch c := u.creation; {
	case c == nil:
	case c.planned == nil:
		c.missed = append(c.missed, change)
	case c.planned.mayBeHarmedBy(change):
		return nil, conflict("The materialized view %s, which uses %s, is just being created", c.planned, change)
	}
	if u.uncommitted[s] == nil {
		u.uncommitted[s] = &sessionDDL{}
	}
	ddl := u.uncommitted[s]
	ddl.changes = append(ddl.changes, change)
	ddl.running++
	return ddl, nil
}

func (u *underway) endDDL(ddl *sessionDDL) {
	u.mu.Lock()
	defer u.mu.Unlock()
	ddl.running--
}

// forgetCommitted forgets a session's DDL if all of it has been committed or undone.
func (u *underway) forgetCommitted(s *Session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if ddl := u.uncommitted[s]; ddl != nil && ddl.running == 0 && !s.client.Runtime.InTransaction() {
		delete(u.uncommitted, s)
	}
}

// forget forgets the DDL of a session that has been closed.
func (u *underway) forget(s *Session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.uncommitted, s)
}

// beginCreation comes before a new view is planned.
func (u *underway) beginCreation() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.creation = &creation{}
	for _, ddl := range u.uncommitted {
		u.creation.missed = append(u.creation.missed, ddl.changes...)
	}
}

// reserveSources keeps DDL from a planned view's sources until endCreation. It fails if some has come first.
func (u *underway) reserveSources(d definition) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if at := slices.IndexFunc(u.creation.missed, d.mayBeHarmedBy); at >= 0 {
		return conflict("The materialized view %s would use %s, which another statement or an open transaction "+
			"is dropping or changing", &d, u.creation.missed[at])
	}
	u.creation.planned = &d
	return nil
}

// endCreation comes once the view is in the manager's list, or has been refused.
func (u *underway) endCreation() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.creation = nil
}

// mayBeHarmedBy is mayConcern, for a change of a schema too.
func (d definition) mayBeHarmedBy(change sandbox.Change) bool {
	if change.Object != "SCHEMA" {
		return d.mayConcern(change)
	}
	schema := catalog.SchemaObject(change.Path[len(change.Path)-1])
	return schema.Covers(d.Object()) || slices.ContainsFunc(d.Sources, schema.Covers)
}

// conflict returns an error that may pass. format takes the view's name and the changed object's.
func conflict(format string, d *definition, change sandbox.Change) error {
	failure := engine.Errorf(engine.Invalid, format+". Try again later", d.FullName(), change.Path[len(change.Path)-1])
	failure.SQLState = "40001"
	return failure
}
