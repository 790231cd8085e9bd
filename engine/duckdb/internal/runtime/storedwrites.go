package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// storedWrites is what a database knows about views and macros that write.
// Once the catalog wasSearched, no statement needs their definitions unless one mayExist.
type storedWrites struct{ wasSearched, mayExist atomic.Bool }

// tableTakers are the functions whose first argument names the tables that they read.
var tableTakers = strings.Fields("query_table histogram histogram_values")

// NoteStoredWrites must see each script that may write before it runs, in case it stores a view or a macro that does.
func (s *Session) NoteStoredWrites(script Script) {
	if !isDDL(script.Main) {
		return
	}
	if definition, _ := script.Main.Definition(); definition.Kind == "TABLE" {
		return
	}
	if script.Main.Contains("IMPORT") || checkCalls(finalTokens(script)) != nil {
		s.db.storedWrites.mayExist.Store(true)
	}
}

// checkStoredWrites refuses a read-only user's statement that leads to a view or a macro which writes.
func (s *Session) checkStoredWrites(ctx context.Context, statement sqltext.Tokens) error {
	known := &s.db.storedWrites
	if known.wasSearched.Load() && !known.mayExist.Load() {
		return nil
	}
	names := namesUsedBy(statement)
	if onlyPlans(statement) {
		// A view is then only bound, as it is for any listing of columns. A macro's arguments are the user's choice.
		names = slices.DeleteFunc(names, func(name fileread.Name) bool { return !name.IsCall })
	}
	if len(names) == 0 {
		return nil
	}
	byName, err := s.readDefinitions(ctx)
	if err != nil {
		return err
	}
	known.search(byName)
	for _, d := range s.follow(byName, names, func(d *definition) []fileread.Name { return d.uses }) {
		if d.write != nil {
			return s.refuseWrite(fmt.Errorf("it uses the %s %s, and %w", d.kind, d.name, d.write))
		}
	}
	return nil
}

// search notes whether any definition writes. Only a read-only user's view of the catalog will do, since another's
// transaction may have dropped a view that it then brings back.
func (w *storedWrites) search(byName map[string][]*definition) {
	if w.wasSearched.Load() {
		return
	}
	for _, definitions := range byName {
		if slices.ContainsFunc(definitions, func(d *definition) bool { return d.write != nil }) {
			w.mayExist.Store(true)
		}
	}
	w.wasSearched.Store(true)
}

// namesUsedBy returns the names in a statement that may mean a view or a macro.
// A call's name has no schema, since the x of x.f() may be its first argument.
func namesUsedBy(statement sqltext.Tokens) []fileread.Name {
	names := slices.DeleteFunc(fileread.Find(statement).Names, func(name fileread.Name) bool { return name.IsCall })
	for function, after := range calls(statement) {
		names = append(names, fileread.Name{Parts: []string{anySchema, function}, IsCall: true})
		if !slices.Contains(tableTakers, function) {
			continue
		}
		arguments, _ := after.Group()
		for _, token := range arguments {
			table := token.Value[strings.LastIndex(token.Value, ".")+1:]
			names = append(names, fileread.Name{Parts: []string{anySchema, table}})
		}
	}
	return names
}
