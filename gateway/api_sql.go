package gateway

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/gateway/internal/jdbcmeta"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// A page that has been closed sends no more pings.
	pageIdleTimeout = 5 * time.Minute
	// longestPoll is how long a fetch waits before it answers with no rows.
	longestPoll                       = time.Second
	maxJSONPageRows, maxJSONPageBytes = 10_000, 1 << 20
)

// opened has a handle, which lets its owner use what the ID only names.
type opened struct {
	ID     string `json:"id"`
	Handle string `json:"handle"`
}

func describeHandle(h session.Handle) opened {
	return opened{ID: h.String(), Handle: hex.EncodeToString(append(h.ID[:], h.Secret[:]...))}
}

func parseHandle(text string) session.Handle {
	raw, _ := hex.DecodeString(text) // What is left opens nothing.
	return readHandle(&tcli.THandleIdentifier{GUID: raw[:len(raw)/2], Secret: raw[len(raw)/2:]})
}

func (c *apiCall) openSession() (any, error) {
	var request struct{ Settings map[string]string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	s, err := c.client.Open(c.Context(), session.Login{
		User: c.identity.User, Groups: c.identity.Groups, Interface: viaAdmin, Configuration: request.Settings, IdleTimeout: pageIdleTimeout,
	})
	if err != nil {
		return nil, err
	}
	return describeHandle(s.Handle()), nil
}

func (c *apiCall) pingSession() (any, error) {
	var request struct{ Session string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	s, err := c.client.Session(parseHandle(request.Session))
	if err != nil {
		return nil, err
	}
	return s.Describe(), nil
}

func (c *apiCall) start(handle string, start func(*session.Session) (*session.Operation, error)) (any, error) {
	s, err := c.client.Session(parseHandle(handle))
	if err != nil {
		return nil, err
	}
	o, err := start(s)
	if err != nil {
		return nil, err
	}
	return describeHandle(o.Handle()), nil
}

func (c *apiCall) execute() (any, error) {
	var request struct{ Session, SQL string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	return c.start(request.Session, func(s *session.Session) (*session.Operation, error) {
		return s.Execute(c.client, session.Statement{SQL: request.SQL})
	})
}

// browse lists the schemas, a schema's tables, or a table's columns, in JDBC's columns.
func (c *apiCall) browse() (any, error) {
	var request struct{ Session, Catalog, Schema, Table string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	filter := engine.Filter{Catalog: engine.Literal(request.Catalog), Schema: engine.Literal(request.Schema), Table: engine.Literal(request.Table)}
	name, task := "GetSchemas", jdbcmeta.Schemas(filter)
	if request.Table != "" {
		name, task = "GetColumns", jdbcmeta.Columns(filter, "")
	} else if request.Schema != "" {
		name, task = "GetTables", jdbcmeta.Tables(filter, nil)
	}
	return c.start(request.Session, func(s *session.Session) (*session.Operation, error) { return s.Run(c.client, name, task) })
}

type jsonColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// jsonPage has every value as text, since a number in JSON cannot hold every BIGINT.
type jsonPage struct {
	State        string       `json:"state"`
	Columns      []jsonColumn `json:"columns,omitempty"`
	Rows         [][]*string  `json:"rows"`
	RowsAffected *int64       `json:"rows_affected,omitempty"`
	Log          []string     `json:"log,omitempty"`
	// Done means that no more will come, and Error then says if that is not because all has.
	Done     bool   `json:"done"`
	Error    string `json:"error,omitempty"`
	SQLState string `json:"sql_state,omitempty"`
}

var errPollEnded = errors.New("no rows yet")

func (c *apiCall) fetch() (any, error) {
	var request struct {
		Operation string
		MaxRows   int64 `json:"max_rows"`
	}
	if err := c.read(&request); err != nil {
		return nil, err
	}
	o, err := c.client.Operation(parseHandle(request.Operation))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(c.Context(), longestPoll, errPollEnded)
	defer cancel()
	page := jsonPage{Rows: [][]*string{}}
	wanted := fetch.Request{MaxRows: min(cmp.Or(max(request.MaxRows, 0), defaultMaxRows), maxJSONPageRows)}
	err = c.server.fetchRows(ctx, o, c.client, wanted, func(fetched fetch.Page) (rows int, err error) {
		if page.Rows, err = rowsAsText(fetched); len(page.Rows) > 0 {
			c.paged = o
		}
		page.Done = len(page.Rows) == 0
		return len(page.Rows), err
	})
	if err != nil && !errors.Is(err, errPollEnded) && !errors.Is(err, fetch.ErrTimeout) {
		problem := problemOf(err)
		page.Done, page.Error, page.SQLState = true, problem.Error, problem.SQLState
	}
	if status := o.Status(); status.State == session.Finished && !status.HasResultSet {
		page.RowsAffected = &status.RowsAffected
	} else if status.State != session.Running {
		schema, err := o.Schema(c.Context())
		for i := 0; err == nil && i < schema.NumFields(); i++ {
			field := schema.Field(i)
			page.Columns = append(page.Columns, jsonColumn{field.Name, cmp.Or(hivetype.Declared(field), hivetype.Name(field.Type, strings.ToUpper))})
		}
	}
	_, page.State = o.Phase()
	page.Log = o.Log(math.MaxInt32, false)
	return page, nil
}

// rowsAsText goes through Thrift's encoder, so that a value is spelled as every other client gets it.
func rowsAsText(page fetch.Page) ([][]*string, error) {
	values, err := wire.RowSet{Schema: page.Schema, Batches: page.Batches, Offset: page.Offset, MaxBytes: maxJSONPageBytes}.Values()
	rows := make([][]*string, len(values))
	for r, cells := range values {
		rows[r] = make([]*string, len(cells))
		for c, cell := range cells {
			if cell != nil {
				rows[r][c] = new(wire.CellText(cell))
			}
		}
	}
	return rows, err
}
