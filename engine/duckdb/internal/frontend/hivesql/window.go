package hivesql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The columns that TUMBLE and HOP add, beside window_time.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Window says how TUMBLE or HOP cuts time. A window starts at Offset after 1970, and at each Slide before and after.
// For TUMBLE, Slide is Size.
type Window struct {
	Size, Slide, Offset time.Duration
}

// markerFormat names a copy of the time column, which only the subquery of a window sees. By that name the runtime
// finds the window in a plan, also through a view. So it is in users' stored databases.
const markerFormat = HelperPrefix + "window_of_%d_every_%d_from_%d_ms"

func (w Window) marker() string {
	return fmt.Sprintf(markerFormat, w.Size.Milliseconds(), w.Slide.Milliseconds(), w.Offset.Milliseconds())
}

// WindowMarkedBy returns the window whose time column has been given this name. ok is false for any other name.
// The query that reads such a column is the one that makes WindowStart and WindowEnd.
func WindowMarkedBy(name string) (_ Window, ok bool) {
	var size, slide, offset time.Duration
	if _, err := fmt.Sscanf(name, markerFormat, &size, &slide, &offset); err != nil {
		return Window{}, false
	}
	w := Window{Size: size * time.Millisecond, Slide: slide * time.Millisecond, Offset: offset * time.Millisecond}
	return w, w.Size > 0 && w.Slide > 0
}

// LastEnd returns the end of the last window that has ended at a time.
func (w Window) LastEnd(at time.Time) time.Time {
	slide := w.Slide.Milliseconds()
	sinceEnd := (at.UnixMilli() - (w.Offset + w.Size).Milliseconds()) % slide
	if sinceEnd < 0 {
		sinceEnd += slide
	}
	return time.UnixMilli(at.UnixMilli() - sinceEnd).UTC()
}

// rewriteWindows replaces each call of Flink's TUMBLE and HOP with a subquery.
func rewriteWindows(statement sqltext.Tokens) (sqltext.Tokens, error) {
	if !statement.Contains(windowFunctions...) {
		return statement, nil
	}
	var rewritten sqltext.Tokens
	var previous sqltext.Token
	for rest := statement; len(rest) > 0; {
		call, after, isCall := readWindowCall(previous, rest)
		if !rest[0].IsBlank() {
			previous = rest[0]
		}
		if !isCall {
			rewritten = append(rewritten, rest[0])
			rest = rest[1:]
			continue
		}
		subquery, err := call.subquery()
		if err != nil {
			return nil, err
		}
		rewritten = append(rewritten, subquery...)
		rest = after
	}
	return rewritten, nil
}

// subquery returns the query, in brackets, that gives each row of the call's table once for each of its windows.
// It is made of tokens, so that the hints and the topics in it are found as in any other.
func (c windowCall) subquery() (sqltext.Tokens, error) {
	table, column, w, err := c.parse()
	if err != nil {
		return nil, err
	}
	table, err = rewriteWindows(table)
	if err != nil {
		return nil, err
	}
	const start = HelperPrefix + WindowStart
	marker := sqltext.QuoteName(w.marker())
	// The columns of a window beneath give way to this one's.
	kept := fmt.Sprintf("COLUMNS(lambda c: lower(c) NOT IN ('%s', '%s', 'window_time', '%s', '%s'))",
		WindowStart, WindowEnd, start, w.marker())
	end := fmt.Sprintf("%s + to_milliseconds(%d)", start, w.Size.Milliseconds())
	outer := fmt.Sprintf("SELECT %s, %s AS %s, %s AS %s, tailgate_window_time(%s, %s) AS window_time",
		kept, start, WindowStart, end, WindowEnd, end, marker)
	// Without the table's name, a column that it lacks could be taken from a table that it is joined with.
	column = "windowed." + column
	inner := fmt.Sprintf("SELECT *, %s AS %s, %s AS %s", column, marker, w.starts(column), start)
	return slices.Concat(lex(" ("+outer+" FROM ("+inner+" FROM "), table, lex(" AS windowed)) ")), nil
}

// starts returns the expression that gives the start of each window of a row.
func (w Window) starts(column string) string {
	clock := "tailgate_window_clock(" + column + ")"
	slide, offset := w.Slide.Milliseconds(), w.Offset.Milliseconds()
	if w.Slide == w.Size {
		return fmt.Sprintf("tailgate_tumble(%s, %d, %d)", clock, slide, offset)
	}
	return fmt.Sprintf("unnest(tailgate_hop(%s, %d, %d, %d))", clock, slide, w.Size.Milliseconds(), offset)
}

func lex(sql string) sqltext.Tokens { return sqltext.DuckDB.Scan(sql).Tokens() }

// howToWindow is the advice for a window that is written in another way.
const howToWindow = "SELECT window_start, window_end, count(*) " +
	"FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end"

// missingWindowFunction matches DuckDB's error for the likes of GROUP BY TUMBLE(...) and HOP_START(...).
var missingWindowFunction = regexp.MustCompile(
	`(?i)Function with name ((?:tumble|hop|session)(?:_start|_end|_rowtime|_proctime)?) does not exist`)

// AdviseOnWindows explains DuckDB's errors about windows, and returns any other error as it is.
// Only the binder knows a column's type, and whether the user has a macro with the name of a window function.
func AdviseOnWindows(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	if strings.Contains(failure.Message, "Macro tailgate_window_clock() ") {
		return engine.Errorf(engine.Invalid, "The column in a window's DESCRIPTOR must be a TIMESTAMP or a "+
			"TIMESTAMP_LTZ. Make one in a subquery or a computed column, with CAST or TO_TIMESTAMP_LTZ(millis, 3)")
	}
	if match := missingWindowFunction.FindStringSubmatch(failure.Message); match != nil {
		return unsupported(strings.ToUpper(match[1])+"(...) in this form",
			"put TUMBLE or HOP in the FROM clause, as in "+howToWindow)
	}
	return err
}
