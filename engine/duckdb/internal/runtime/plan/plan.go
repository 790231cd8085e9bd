// Package plan decides whether a query gives the right rows when it runs over one micro-batch at a time.
// It reads DuckDB's bound plan, in which views and macros are expanded, and admits only what it knows.
//
// The caller replaces each stream with a [StandIn], has DuckDB serialise the plan, and gives that to [Analyse].
// Start there. flow.go follows the streams up the plan, and operator.go says what each operator may do to one.
package plan

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// NoLimit is the Limit of a query without LIMIT.
const NoLimit = math.MaxInt64

// Flow says which streams pass through a query, or through one of its operators.
type Flow struct {
	// Sources are the definitions that were given to StandIn, once for each branch of a union.
	// It is empty when no stream is read.
	Sources []string
	// Limit and Offset count the rows of all batches together.
	Limit, Offset int64
	// IsJoined means that a single stream meets other rows, whose hash tables each batch would build anew.
	IsJoined bool
	// MayFanOut is false only if each row of a stream gives at most one row, and those keep their order.
	MayFanOut bool
}

// Equal reports whether the flows have the same limit, offset, fan-out and sources, in the same order.
func (f Flow) Equal(other Flow) bool {
	return slices.Equal(f.Sources, other.Sources) && f.Limit == other.Limit && f.Offset == other.Offset &&
		f.MayFanOut == other.MayFanOut
}

func (f Flow) readsStream() bool { return len(f.Sources) > 0 }

func (f Flow) isLimited() bool { return f.Limit != NoLimit || f.Offset > 0 }

// Refusal is the error for a query that would give wrong rows in micro-batches.
type Refusal struct {
	// What names the part of the query that is at fault, such as "a window function".
	What string
}

func (r *Refusal) Error() string { return "cannot run " + r.What + " in micro-batches" }

func refuse(what string) (Flow, error) { return Flow{}, &Refusal{What: what} }

// Analyse returns the flow of a query, or a *Refusal.
// serialized is the output of json_serialize_plan for the query, in which StandIn has replaced each stream.
func Analyse(serialized string) (Flow, error) {
	root, problem := decode(serialized)
	switch {
	case strings.Contains(strings.ToLower(problem), "serializ"):
		// DuckDB cannot show the plan of a file scan, and the file would be read again for every batch.
		return refuse("a join with a file (load it with CREATE TABLE ... AS first)")
	case root == nil:
		return refuse("a query whose plan DuckDB cannot show (" + problem + ")")
	case root.writes():
		return refuse("a query that also writes")
	}
	return analysis{ctes: map[uint64]cteFlow{}}.flowOf(root)
}

// EndsByLimit reports whether a statement that is run once stops reading each of its streams, because a LIMIT follows
// the stream with only row-wise operators between. serialized is as for Analyse.
func EndsByLimit(serialized string) bool {
	root, _ := decode(serialized)
	if root == nil {
		return false
	}
	flow, err := analysis{ctes: map[uint64]cteFlow{}, runsOnce: true}.flowOf(root)
	return err == nil && !flow.readsStream()
}

// decode returns the root of the plan, or nil and the reason why there is none.
func decode(serialized string) (root *operator, problem string) {
	var document struct {
		Message string      `json:"error_message"`
		Plans   []*operator `json:"plans"`
	}
	if err := json.Unmarshal([]byte(serialized), &document); err != nil {
		return nil, err.Error()
	}
	if len(document.Plans) != 1 {
		return nil, document.Message
	}
	return document.Plans[0], document.Message
}
