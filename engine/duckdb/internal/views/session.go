package views

import (
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Client is a client's session in each part of the engine.
type Client struct {
	Info     engine.SessionInfo
	Frontend *frontend.Session
	Catalog  *catalog.Session
	Runtime  *runtime.Session
}

// Session answers one client's statements about materialized views. Its methods may be called at the same time.
type Session struct {
	manager *Manager
	client  Client
}

// NewSession returns the session for a client.
func (m *Manager) NewSession(client Client) *Session { return &Session{manager: m, client: client} }

// Close comes after the client's transaction has been rolled back.
func (s *Session) Close() { s.manager.underway.forget(s) }

// Execute answers CREATE, ALTER, DROP and SHOW of materialized views. ok is false for any other statement.
func (s *Session) Execute(
	ctx context.Context, statement sqltext.Tokens, request engine.Request,
) (result engine.Result, ok bool, err error) {
	r := statement.Reader()
	// change returns the view that it has started, or nil.
	var change func(context.Context, sqltext.Reader, engine.Request) (*view, error)
	switch {
	case r.Accept("SHOW", "MATERIALIZED", "VIEWS"):
		result, err = s.show(ctx, r)
		return result, true, err
	case r.Accept("ALTER", "MATERIALIZED", "VIEW"):
		change = s.alter
	case r.Accept("DROP", "MATERIALIZED", "VIEW"):
		change = s.drop
	case r.Accept("REFRESH", "MATERIALIZED", "VIEW"):
		return nil, true, engine.Errorf(engine.Unsupported, "A materialized view needs no REFRESH, since it follows "+
			"its stream. SHOW MATERIALIZED VIEWS tells how far behind it is")
	case isCreate(r):
		change = s.create
	default:
		return nil, false, nil
	}
	if request.ReadOnly {
		return nil, true, s.client.Runtime.CheckReadingVerb(statement)
	}
	if s.client.Runtime.InTransaction() {
		return nil, true, errInTransaction
	}
	var started *view
	err = s.manager.change(ctx, func() (err error) {
		started, err = change(ctx, r, request)
		return err
	})
	if err != nil {
		return nil, true, err
	}
	if started != nil {
		started.awaitFirstStep(ctx, request.Log)
	}
	return engine.NewUpdateResult(0), true, nil
}

var errInTransaction = engine.Errorf(engine.Unsupported, "A materialized view cannot be created, altered or dropped "+
	"in a transaction, since it runs outside of it. Send COMMIT or ROLLBACK first")

// find returns the view that a name means, if the user may change it. With mayBeMissing it may return nil.
func (s *Session) find(ctx context.Context, path []string, mayBeMissing bool) (*view, error) {
	name := strings.Join(path, ".")
	if len(path) == 3 {
		if err := catalog.CheckName(path[0]); err != nil {
			return nil, err
		}
	}
	object, exists, err := s.client.Catalog.FindObject(ctx, catalog.RelationKind, path)
	if err != nil {
		return nil, err
	}
	v := s.manager.named(object)
	switch {
	case v != nil:
		return v, s.checkMayChange(v)
	case exists:
		return nil, engine.Errorf(engine.Invalid, "%s is a table or an ordinary view, and no materialized view", name)
	case mayBeMissing:
		return nil, nil
	}
	return nil, engine.Errorf(engine.NotFound, "The materialized view %s does not exist", name)
}

func (s *Session) mayChange(v *view) bool {
	return s.client.Info.Admin || s.client.Info.User == v.Owner
}

func (s *Session) checkMayChange(views ...*view) error {
	for _, v := range views {
		if !s.mayChange(v) {
			return engine.Errorf(engine.Denied,
				"Only its owner %s or an admin may change or drop the materialized view %s", v.Owner, v.FullName())
		}
	}
	return nil
}

// readName reads a view's name. It returns nil if none comes next, or if that has too many parts.
func readName(r *sqltext.Reader) []string {
	if path := r.Path(); len(path) <= 3 {
		return path
	}
	return nil
}

// syntaxError refuses a statement at the place where r stands. usage is how it is written.
func syntaxError(r sqltext.Reader, usage string) error {
	problem := "The statement ends too early"
	if !r.Done() {
		problem = "Unexpected " + sqltext.QuoteString(r.Peek().Text)
	}
	failure := engine.Errorf(engine.Invalid, "%.100s; write %s", problem, usage)
	failure.SQLState = "42601"
	return failure
}
