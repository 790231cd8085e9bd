package flink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

const (
	// Flink's other dialect has Hive's quoting, under which a statement spelled for this one is unsafe.
	dialectOption, defaultDialect = "table.sql-dialect", "default"
	// memoryCatalog is the catalog that each session of a gateway gets for itself.
	memoryCatalog = "default_catalog"
)

var foreignPrefixes = []string{"hive.", "kyuubi.", "spark.", "trino."}

// options returns the settings that are for Flink, under its names. A key with the prefix flink. beats one without.
func options(settings map[string]string) (map[string]string, error) {
	own := map[string]string{}
	for key, value := range settings {
		_, overridden := settings["flink."+key]
		if !overridden && !slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			own[strings.TrimPrefix(key, "flink.")] = value
		}
	}
	return own, checkOption(dialectOption, cmp.Or(own[dialectOption], defaultDialect))
}

func checkOption(key, value string) error {
	if strings.TrimSpace(key) == dialectOption && !strings.EqualFold(value, defaultDialect) {
		return engine.Errorf(engine.Unsupported, "Only the default %s is supported; for Hive's quoting use tailgate.dialect=hive", dialectOption)
	}
	return nil
}

// ask needs the link's turn, as do all the functions below.
func (l *link) ask(sql string, width int) ([][]string, error) {
	return l.listInTurn(l.ctx, sql, nil, width)
}

// set also takes Hive's forms, which Flink lacks: SET -v, SET key, and a value without quotes.
func (l *link) set(setting sqltext.Setting) (engine.Result, error) {
	key := strings.TrimPrefix(setting.Key, "flink.")
	sql := "RESET"
	switch {
	case setting.Assign:
		if err := checkOption(key, setting.Value); err != nil {
			return nil, err
		}
		sql = "SET " + sqltext.Flink.QuoteString(key) + " = " + sqltext.Flink.QuoteString(setting.Value)
	case !setting.Reset:
		return l.showOptions(key)
	case key != "":
		sql += " " + sqltext.Flink.QuoteString(key)
	}
	if _, err := l.ask(sql, 0); err != nil {
		return nil, err
	}
	l.journal.RecordSetting(key, sql)
	return engine.NewUpdateResult(0), nil
}

func (l *link) showOptions(key string) (engine.Result, error) {
	all, err := l.ask("SET", 2)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, option := range all {
		if key == "" || key == "-v" || key == option[0] {
			rows = append(rows, []any{option[0], option[1]})
		}
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings("key", "value"), rows)), nil
}

// runUse takes a reader that is past USE.
func (l *link) runUse(statement sqltext.Tokens, r sqltext.Reader, log func(string)) error {
	if path := r.Path(); path != nil && r.Done() {
		return l.useDatabase(path, log)
	}
	return l.use(sqltext.Flink.Spell(statement))
}

// useDatabase forgives a missing `default`, which clients ask for when the user has named no database.
func (l *link) useDatabase(path []string, log func(string)) error {
	// Asking first keeps a stack trace for each login out of Flink's log.
	if slices.Equal(path, []string{"default"}) {
		if names, err := firstColumn(l.ask("SHOW DATABASES", 1)); err != nil {
			return err
		} else if !slices.Contains(names, "default") {
			log("The catalog has no database `default`, so the session stays where it is.")
			return nil
		}
	}
	return l.use("USE " + sqltext.Flink.QuoteName(path...))
}

// use runs a USE, and records where that has led.
func (l *link) use(sql string) error {
	if _, err := l.ask(sql, 0); err != nil {
		return err
	}
	var place []string
	for _, question := range []string{"SHOW CURRENT CATALOG", "SHOW CURRENT DATABASE"} {
		names, err := firstColumn(l.ask(question, 1))
		if err != nil {
			return err
		}
		place = append(place, slices.DeleteFunc(names, func(name string) bool { return name == "" })...)
	}
	name := sqltext.Flink.QuoteName(place...)
	switch {
	case len(place) != 2:
		name = "CATALOG " + name
	case place[0] == memoryCatalog:
		l.journal.Record("an empty database in place of the current one", "CREATE DATABASE IF NOT EXISTS "+name)
	}
	l.journal.Record("the current database", "USE "+name)
	return nil
}

// remember notes what a statement that has succeeded has left in the gateway's memory.
func (l *link) remember(statement sqltext.Tokens, sql string) {
	r := statement.Reader()
	switch {
	case r.Accept("BEGIN"):
		l.setInStatementSet(true)
	case r.Accept("USE", "MODULES"), r.Accept("LOAD", "MODULE"), r.Accept("UNLOAD", "MODULE"):
		l.journal.Append("a change to the modules", sql)
	case r.Accept("ALTER", "CATALOG"):
		l.journal.Append("the catalog "+r.Peek().Value, sql)
	case r.Accept("ADD", "JAR"):
		l.journal.NotePerishable("JAR " + r.Peek().Value)
	}
	change, ok := statement.Definition()
	switch {
	case !ok:
	case change.Kind == "CATALOG" && change.Dropped:
		l.journal.Forget("the catalog " + change.Name)
	// A gateway's catalog store is in memory by default, and the current database may be in this catalog.
	case change.Kind == "CATALOG":
		r := statement.Reader()
		r.Accept("CREATE", "CATALOG")
		r.Accept("IF", "NOT", "EXISTS")
		l.journal.Append("the catalog "+change.Name, "CREATE CATALOG IF NOT EXISTS "+sqltext.Flink.Spell(r.Rest()))
	case change.Dropped:
		l.journal.ForgetPerishable(change.Kind + " " + change.Name)
	default:
		l.journal.NotePerishable(change.Kind + " " + change.Name)
	}
}
