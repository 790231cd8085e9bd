package session

import (
	"context"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// planCommand takes over SHOW OPERATIONS, SHOW SESSIONS and KILL 'id', and reports whether the job is one of them.
// They need no engine and no place in the queue, since they are wanted most when neither can be had.
func (s *Session) planCommand(j *job) (taken bool) {
	if !j.statement.IsSingle() {
		return false
	}
	board := s.manager.board
	viewer := activity.Viewer{User: s.User(), Proxy: s.proxy(), Address: j.address, Admin: s.user.Load().Admin}
	r := j.statement.Head()
	switch {
	case r.AcceptRest("SHOW", "OPERATIONS"):
		j.execute = func(_ context.Context, _ engine.Session, own *Operation) (engine.Result, error) {
			return listOperations(board.Operations(viewer), own.id), nil
		}
	case r.AcceptRest("SHOW", "SESSIONS"):
		j.execute = func(context.Context, engine.Session, *Operation) (engine.Result, error) {
			return listSessions(board.Sessions(viewer)), nil
		}
	// KILL QUERY is left to the engine.
	case r.Accept("KILL") && !r.Peek().Is("QUERY"):
		argument := r.Rest()
		j.execute = func(ctx context.Context, _ engine.Session, _ *Operation) (engine.Result, error) {
			return kill(ctx, board, viewer, argument)
		}
	default:
		return false
	}
	j.skipsAdmission = true
	j.needsNoEngine = true
	j.expectsRows = j.statement.ExpectsRows()
	j.settings.rowCap = 0
	return true
}

// kill runs KILL 'id' [FORCE].
func kill(
	ctx context.Context, board *activity.Board, viewer activity.Viewer, argument sqltext.Tokens,
) (engine.Result, error) {
	isForced := len(argument) == 2 && argument[1].Is("FORCE")
	if len(argument) != 1 && !isForced || argument[0].Kind != sqltext.String {
		return nil, engine.Errorf(engine.Invalid, "Write KILL 'id', with the id from SHOW OPERATIONS in quotes")
	}
	operation, err := board.FindOperation(viewer, argument[0].Value)
	if err != nil {
		return nil, err
	}
	if !isForced {
		operation.Cancel(viewer)
	} else if err := operation.Force(ctx, viewer); err != nil {
		return nil, err
	}
	return engine.NewUpdateResult(0), nil
}

var (
	operationsSchema = arrowrows.Strings(
		"id", "user", "engine", "state", "seconds", "rows", "rows_per_second", "buffered_bytes", "queue_place", "sql")
	sessionsSchema = arrowrows.Strings("id", "user", "client", "engine", "started_utc", "idle_seconds", "operations")
)

// listOperations leaves out the listing itself, which has ownID.
func listOperations(operations []activity.Operation, ownID string) engine.Result {
	var rows [][]any
	for _, operation := range operations {
		d := operation.Describe()
		if d.ID == ownID {
			continue
		}
		var queuePlace any
		if d.QueuePlace > 0 {
			queuePlace = strconv.Itoa(d.QueuePlace)
		}
		rows = append(rows, []any{
			d.ID, d.User, d.Engine, d.State, decimal(d.Seconds), strconv.FormatInt(d.Rows, 10),
			decimal(d.RowsPerSecond), strconv.FormatInt(d.BufferedBytes, 10), queuePlace, d.SQL,
		})
	}
	return engine.NewResult(arrowrows.Build(operationsSchema, rows))
}

func listSessions(sessions []activity.Session) engine.Result {
	var rows [][]any
	for _, session := range sessions {
		d := session.Describe()
		rows = append(rows, []any{
			d.ID, d.User, d.Client, d.Engine, d.Started.Format(time.DateTime),
			decimal(d.IdleSeconds), strconv.Itoa(d.Operations),
		})
	}
	return engine.NewResult(arrowrows.Build(sessionsSchema, rows))
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
