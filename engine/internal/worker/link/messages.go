package link

import (
	"encoding/gob"
	"errors"
	"log/slog"
	"reflect"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
)

// Each of these messages from the server begins a call, which the worker ends with Done.
type (
	// Start starts the engine. It is the first call, and its value is a Ready.
	Start struct {
		// Config is whatever the engine needs.
		Config   []byte
		LogLevel slog.Level
	}
	// Open opens a session. Its value is a []string that names what could not be restored.
	Open struct {
		Session uint64
		Info    engine.SessionInfo
		// ChecksTopics stands for Info.MayUseTopic.
		ChecksTopics bool
		// Restore is the state that the session had in an earlier worker, or nil.
		Restore *State
	}
	// Execute runs a statement. The worker answers with Started, and sends Rows as far as it has Credit.
	// By its Done it has closed the result. So a small query takes one message there and one write back.
	Execute struct {
		Session uint64
		Request engine.Request
		// HasMeter stands for Request.Meter.
		HasMeter bool
		// Planning is the grant in the statement's context.
		Planning planning.Grant
	}
	// List is a catalog call. Its value is the method's slice, but for Columns a ColumnList.
	List struct {
		Session uint64
		Method  Method
		Filter  engine.Filter
	}
	// CloseSession closes a session.
	CloseSession struct{ Session uint64 }
	// CheckHealth asks the engine whether it works.
	CheckHealth struct{}
	// Profile asks for one of Go's profiles. Its value is a []byte.
	Profile struct {
		Name           string
		Debug, Seconds int
	}
	// Stop closes the engine, after which the server closes the link.
	Stop struct{}
)

// The server's other messages.
type (
	// Cancel ends the context of a call.
	Cancel struct{}
	// Credit gives back some of a result's Window, for rows that have been taken.
	Credit struct{ Bytes int64 }
	// Private replaces what engine.Spec.Private returns.
	Private struct{ Paths []string }
	// Answer answers a question of the worker's.
	Answer struct {
		Yes   bool
		Total int64
		// Error and Owner are for the questions in views.go.
		Error *engine.Error
		Owner *engine.SessionInfo
	}
)

// The worker's messages about a call.
type (
	// Started is an engine.ResultInfo. If there is a schema, its payload is the start of a RowWriter's stream.
	Started struct {
		Unbounded, Changelog, OnDemand bool
		RowsAffected                   int64
	}
	// Rows is an engine.Batch. Its payload is the next part of that stream.
	Rows struct{ Changes []engine.Change }
	// Log is a call of Request.Log. An engine.Progress is a message too.
	Log struct{ Line string }
	// Meters has the present readings of all the statement's meters, in the order in which they were made.
	Meters struct{ Readings []Reading }
	// State is the part of a session that outlives its worker. It is sent when a call has changed it.
	State struct {
		// Settings and Variables mean something only to the engine.
		Settings, Variables map[string]string
		InTransaction       bool
		// Transient names what the session has that no other worker can be given, or is empty.
		Transient string
	}
	// Done ends a call.
	Done struct {
		Value any
		// Error is the call's, or that of a result's Next. CloseError is that of the result's Close.
		Error, CloseError *engine.Error
		// Need is in place of Error for a statement that is to be sent again with more planning memory.
		Need *planning.Need
	}
)

// The worker's other messages. The first two are questions.
type (
	// MayUseTopic calls a session's SessionInfo.MayUseTopic.
	MayUseTopic struct {
		Session        uint64
		Cluster, Topic string
		Write          bool
	}
	// Add changes a total that all of an engine's workers share, unless it would then be over Limit.
	Add struct {
		Name         string
		Delta, Limit int64
	}
	// Record is a line for the server's log, as slog writes it in JSON.
	Record struct{ JSON []byte }
	// Fatal says that the engine has failed its health check, and asks for the worker to be replaced.
	Fatal struct{ Problem string }
)

// Ready describes an engine that has started.
type Ready struct {
	// MemoryBudget is the sum of the engine's own limits, in bytes.
	MemoryBudget int64
	// EnforcesReadOnly is the engine's answer to that question, or false if it cannot be asked.
	EnforcesReadOnly bool
}

// Reading is an engine.Meter at one moment.
type Reading struct {
	Stream                   string
	Rows, Skipped, Lag, Late int64
}

// Method names a catalog call.
type Method string

// The catalog calls.
const (
	Schemas   Method = "schemas"
	Tables    Method = "tables"
	Columns   Method = "columns"
	Functions Method = "functions"
	Keys      Method = "keys"
)

func init() {
	for _, body := range []any{
		Start{}, Open{}, Execute{}, List{}, CloseSession{}, CheckHealth{}, Profile{}, Stop{},
		Cancel{}, Credit{}, Private{}, Answer{},
		Started{}, Rows{}, Log{}, engine.Progress{}, Meters{}, State{}, Done{},
		MayUseTopic{}, Add{}, Record{}, Fatal{},
		AdmitView{}, ReportViews{}, PermitRun{}, RunMayUseTopic{}, BeginWork{}, EndWork{}, CloseRun{}, RightsChanged{},
		Ready{}, []engine.Schema{}, []engine.Table{}, ColumnList{}, []engine.Function{}, []engine.Key{},
	} {
		// The name is in every message, so it goes without the package's path.
		gob.RegisterName(reflect.TypeOf(body).String(), body)
	}
}

// Window is how far a result may run ahead of its reader, as a sum of Cost. It can be exceeded by one batch.
const Window = 512 << 10

// batchOverhead makes small batches count too, so that their number is bounded.
const batchOverhead = 16 << 10

// MaxBatches is how many batches fit in a Window.
const MaxBatches = Window/batchOverhead + 1

// Cost returns how much of the Window a batch takes.
func Cost(payloadSize int64) int64 { return payloadSize + batchOverhead }

// Demand is the Cost of any batch of a result that is OnDemand. Such a result starts with no Window,
// and gets this much Credit for each call of Next.
const Demand = 1

// Flatten returns all that a client can see of err, without the chain of its causes. It returns nil for nil.
func Flatten(err error) *engine.Error {
	if err == nil {
		return nil
	}
	var flat engine.Error
	if classified, ok := errors.AsType[*engine.Error](err); ok {
		flat = *classified
	}
	flat.Message = err.Error()
	flat.Cause = nil
	return &flat
}
