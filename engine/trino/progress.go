package trino

import (
	"fmt"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	progressLogInterval = 5 * time.Second
	maxWarnings         = 32
)

// stage has the counts of one stage of a query, or of them all.
type stage struct {
	ID        string  `json:"stageId"`
	State     string  `json:"state"`
	Nodes     int     `json:"nodes"`
	Total     int     `json:"totalSplits"`
	Queued    int     `json:"queuedSplits"`
	Running   int     `json:"runningSplits"`
	Completed int     `json:"completedSplits"`
	Failed    int     `json:"failedTasks"`
	Rows      int64   `json:"processedRows"`
	Inputs    []stage `json:"subStages"`
}

// statistics has the counts of a whole query, and the tree of its stages.
type statistics struct {
	stage
	Root *stage `json:"rootStage"`
}

// stageHeaders are nine, since beeline draws no other table.
var stageHeaders = []string{"STAGE", "ROWS", "STATUS", "TOTAL", "COMPLETED", "RUNNING", "PENDING", "FAILED", "NODES"}

// appendRows adds a row for the stage, and those of its inputs, to a table with the stageHeaders.
func (s *stage) appendRows(rows [][]string) [][]string {
	values := []any{"Stage " + s.ID, s.Rows, s.State, s.Total, s.Completed, s.Running, s.Queued, s.Failed, s.Nodes}
	var row []string
	for _, cell := range values {
		row = append(row, fmt.Sprint(cell))
	}
	rows = append(rows, row)
	for _, input := range s.Inputs {
		rows = input.appendRows(rows)
	}
	return rows
}

// reporter tells the client how a query is doing. Progress goes to the log as well, since few clients ask for it.
type reporter struct {
	log      func(string)
	progress func(engine.Progress)
	loggedAt time.Time
	// warnings are those that have been logged.
	warnings []string
}

// update reports what is new on a page.
func (r *reporter) update(p *page) {
	stats := &p.Stats
	if r.loggedAt.IsZero() {
		r.log("Trino query " + p.ID)
		r.loggedAt = time.Now()
	} else if time.Since(r.loggedAt) >= progressLogInterval {
		r.log(fmt.Sprintf("%s: %d of %d splits done, %d rows read",
			stats.State, stats.Completed, stats.Total, stats.Rows))
		r.loggedAt = time.Now()
	}
	// Each page repeats the warnings so far.
	for _, warning := range p.Warnings {
		if len(r.warnings) < maxWarnings && !slices.Contains(r.warnings, warning.Message) {
			r.warnings = append(r.warnings, warning.Message)
			r.log("Warning: " + warning.Message)
		}
	}
	if stats.Root != nil && stats.Total > 0 {
		r.progress(engine.Progress{
			Fraction: float64(stats.Completed) / float64(stats.Total),
			Headers:  stageHeaders,
			Rows:     stats.Root.appendRows(nil),
			Summary:  fmt.Sprintf("SPLITS: %d/%d", stats.Completed, stats.Total),
		})
	}
}
