package session

import (
	"context"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// planCommand takes over SHOW OPERATIONS, SHOW SESSIONS and KILL 'id'. They need no engine and no place in the queue,
// since they are wanted most when neither can be had.
func (s *Session) planCommand(j *job) (taken bool) {
	if first := (sqltext.Tokens{sqltext.FirstToken(j.sql)}); !first.Contains("SHOW", "KILL") {
		return false
	}
	statements, _ := sqltext.Parse(j.sql) // The engine has the better error.
	if len(statements) != 1 {
		return false
	}
	m, r := s.manager, statements[0].Reader()
	viewer := Viewer{User: s.User(), Proxy: s.proxy(), Address: j.address, Admin: s.user.Load().Admin}
	switch {
	case r.AcceptRest("SHOW", "OPERATIONS"):
		j.execute = func(_ context.Context, _ engine.Session, own *Operation) (engine.Result, error) {
			return listOperations(m.Operations(viewer), own), nil
		}
	case r.AcceptRest("SHOW", "SESSIONS"):
		j.execute = func(context.Context, engine.Session, *Operation) (engine.Result, error) {
			return listSessions(m.Sessions(viewer)), nil
		}
	// Hive's KILL QUERY is the backend's.
	case r.Accept("KILL") && !r.Peek().Is("QUERY"):
		j.execute = func(context.Context, engine.Session, *Operation) (engine.Result, error) {
			return engine.NewUpdateResult(0), m.kill(viewer, r.Rest())
		}
	default:
		return false
	}
	j.exempt, j.local, j.expectsRows, j.settings.rowCap = true, true, statements[0][0].Is("SHOW"), 0
	return true
}

func (m *Manager) kill(viewer Viewer, argument sqltext.Tokens) error {
	if len(argument) != 1 || argument[0].Kind != sqltext.String {
		return engine.Errorf(engine.Invalid, "Write KILL 'id', with the id from SHOW OPERATIONS in quotes")
	}
	victim, err := m.FindOperation(viewer, argument[0].Value)
	if err == nil {
		victim.Kill(viewer)
	}
	return err
}

func listOperations(operations []*Operation, own *Operation) engine.Result {
	var rows [][]any
	for _, o := range operations {
		if o == own {
			continue
		}
		d := o.Describe()
		row := []any{d.ID, d.User, d.Engine, d.State, number(d.Seconds), number(float64(d.Rows)), number(d.RowsPerSecond), number(float64(d.BufferedBytes)), nil, d.SQL}
		if d.QueuePlace > 0 {
			row[8] = strconv.Itoa(d.QueuePlace)
		}
		rows = append(rows, row)
	}
	columns := arrowrows.Strings("id", "user", "engine", "state", "seconds", "rows", "rows_per_second", "buffered_bytes", "queue_place", "sql")
	return engine.NewResult(arrowrows.Build(columns, rows))
}

func listSessions(sessions []*Session) engine.Result {
	var rows [][]any
	for _, s := range sessions {
		d := s.Describe()
		rows = append(rows, []any{d.ID, d.User, d.Client, d.Engine, d.Started.Format(time.DateTime), number(d.IdleSeconds), strconv.Itoa(d.Operations)})
	}
	return engine.NewResult(arrowrows.Build(arrowrows.Strings("id", "user", "client", "engine", "started_utc", "idle_seconds", "operations"), rows))
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
