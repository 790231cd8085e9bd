package views

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// objectKinds has the kind of object for each word after CREATE, ALTER or DROP that can concern a view.
var objectKinds = map[string]catalog.ObjectKind{
	"TABLE": catalog.RelationKind, "VIEW": catalog.RelationKind,
	"MACRO": catalog.MacroKind, "FUNCTION": catalog.MacroKind,
	"TYPE": catalog.TypeKind, "SEQUENCE": catalog.SequenceKind, "SCHEMA": catalog.SchemaKind,
}

// Protect calls run for any script that leaves the views and their sources as they are, and refuses the others.
// For a DROP with CASCADE, run gets a script that drops the views in its way too.
func (s *Session) Protect(
	ctx context.Context, script runtime.Script, log func(string), run func(runtime.Script) (engine.Result, error),
) (result engine.Result, err error) {
	change := changeIn(script)
	err = s.manager.underway.around(s, change, func() (err error) {
		result, err = s.protect(ctx, change, script, log, run)
		return err
	})
	return result, err
}

// protect is Protect for the views that exist.
func (s *Session) protect(
	ctx context.Context, change sandbox.Change, script runtime.Script, log func(string),
	run func(runtime.Script) (engine.Result, error),
) (result engine.Result, err error) {
	if len(s.manager.all()) == 0 {
		return run(script)
	}
	object, exists, err := s.targetOf(ctx, change)
	if err != nil {
		return nil, err
	}
	doomed, err := s.check(change, object, exists)
	if err != nil {
		return nil, err
	}
	if doomed == nil {
		return run(script)
	}
	if s.client.Runtime.InTransaction() {
		return nil, errInTransaction
	}
	err = s.manager.change(ctx, func() error {
		// Another statement may have come first.
		doomed = s.manager.usersOf(object)
		return s.dropViews(ctx, doomed, func(statements []string) (err error) {
			script.Before = slices.Concat(statements, script.Before)
			result, err = run(script)
			return err
		})
	})
	if err == nil {
		logCascade(doomed, log)
	}
	return result, err
}

// changeIn returns what a script does to one named object.
func changeIn(script runtime.Script) sandbox.Change {
	if insert, ok := script.Insert(); ok {
		return sandbox.Change{Object: "TABLE", Path: insert.Table}
	}
	if script.Replaces != nil {
		return sandbox.Change{Object: "TABLE", Path: script.Replaces}
	}
	if parsed.KindOf(script.Main[0]) == parsed.Query {
		return sandbox.Change{}
	}
	// A token of Main may hold any piece of text.
	return sandbox.ChangeIn(sqltext.DuckDB.Scan(script.SQL).Tokens())
}

// targetOf returns the object of a change. Asking DuckDB takes time, so it returns the zero Object for a name that
// no view can be concerned with.
func (s *Session) targetOf(ctx context.Context, change sandbox.Change) (_ catalog.Object, exists bool, _ error) {
	kind, isKnown := objectKinds[change.Object]
	if !isKnown || change.Path == nil || change.IsTemporary {
		return catalog.Object{}, false, nil
	}
	isConcerned := func(v *view) bool { return v.mayConcern(change) }
	switch {
	case kind == catalog.SchemaKind:
		return catalog.SchemaObject(change.Path[len(change.Path)-1]), true, nil
	case !slices.ContainsFunc(s.manager.all(), isConcerned):
		return catalog.Object{}, false, nil
	case change.Verb == "CREATE":
		return s.client.Catalog.PlaceObject(ctx, kind, change.Path)
	}
	return s.client.Catalog.FindObject(ctx, kind, change.Path)
}

// mayConcern reports whether a change may matter to the view, going by names without their schemas.
// The rows of a source may change freely.
func (d definition) mayConcern(change sandbox.Change) bool {
	name, newName := catalog.FoldName(change.Path[len(change.Path)-1]), catalog.FoldName(change.NewName)
	isNamed := func(source catalog.Object) bool {
		return source.Name != "" && (source.Name == name || source.Name == newName)
	}
	return isNamed(d.Object()) || change.Verb != "" && slices.ContainsFunc(d.Sources, isNamed)
}

// check refuses a change of an object, or returns the views that its CASCADE would drop.
func (s *Session) check(change sandbox.Change, object catalog.Object, exists bool) (doomed []*view, _ error) {
	isPlainCreate := change.Verb == "CREATE" && !change.Removes
	// Such a CREATE does nothing, or DuckDB refuses it.
	if object == (catalog.Object{}) || isPlainCreate && exists {
		return nil, nil
	}
	if v := s.manager.named(object); v != nil {
		if change.Verb == "COMMENT" {
			return nil, s.checkMayChange(v)
		}
		return nil, notATable(v, change)
	}
	if change.Verb == "" || change.Verb == "COMMENT" {
		return nil, nil
	}
	users := s.manager.usersOf(object)
	if users != nil && (!change.Cascades || mayBeNested(change)) {
		return nil, inUse(object, exists, users)
	}
	if change.NewName != "" {
		object.Name = catalog.FoldName(change.NewName)
		if hidden := s.manager.usersOf(object); hidden != nil {
			return nil, inUse(object, false, hidden)
		}
	}
	return users, nil
}

// mayBeNested reports whether a name leads through another catalog, or through a schema inside a schema. DuckDB lists
// the latter by its own name alone, so the object may only share its name with a source, and no view must be dropped.
func mayBeNested(change sandbox.Change) bool {
	parts := 2
	if change.Object == "SCHEMA" {
		parts = 1
	}
	if catalog.CheckName(change.Path[0]) == nil {
		parts++
	}
	return len(change.Path) > parts
}

// notATable refuses a statement that treats a materialized view as a table or an ordinary view.
func notATable(v *view, change sandbox.Change) error {
	advice := map[string]string{
		"":       "only its query changes its rows",
		"CREATE": "use CREATE OR REPLACE MATERIALIZED VIEW, or drop it first",
		"ALTER":  "it takes only " + alterUsage,
		"DROP":   "use DROP MATERIALIZED VIEW",
	}
	return engine.Errorf(engine.Invalid, "%s is a materialized view: %s", v.FullName(), advice[change.Verb])
}

// inUse refuses a change of an object that views need as it is. One that does not exist would hide their source.
func inUse(object catalog.Object, exists bool, users []*view) error {
	failure := engine.Errorf(engine.Invalid, "The %s %s cannot be dropped or changed, because of %s. "+
		"Use DROP MATERIALIZED VIEW first, or DROP with CASCADE", object.Kind, object, listOf(users))
	if !exists {
		failure = engine.Errorf(engine.Invalid,
			"A new %s %s would change what that name means to %s", object.Kind, object, listOf(users))
	}
	failure.SQLState = "2BP01"
	return failure
}

// listOf names views in a sentence.
func listOf(views []*view) string {
	names := make([]string, len(views))
	for i, v := range views {
		names[i] = v.FullName()
	}
	if len(names) == 1 {
		return "the materialized view " + names[0]
	}
	return "the materialized views " + strings.Join(names, ", ")
}
