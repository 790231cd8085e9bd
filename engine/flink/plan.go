package flink

import (
	"context"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

const physicalPlanHeading = `\n== Optimized Physical Plan ==\n`

var (
	// physicalRoot captures the root of a plan, which ends where its first input or the next section starts.
	physicalRoot = regexp.MustCompile(`(?s)` + physicalPlanHeading + `(.*?)\n(?:[+:]- |\n|$)`)
	// topLimit captures the count of a Limit that has only Calc nodes above it.
	topLimit = regexp.MustCompile(physicalPlanHeading + `(?:Calc\(.*\n *\+- )*Limit\(offset=\[\d+\], fetch=\[(\d+)\]`)
	// changelogMode captures the kinds of row that a node gives, such as I,UB,UA.
	changelogMode = regexp.MustCompile(`changelogMode=\[([A-Z,]*)\]\)$`)
)

// describeQueryLocked asks the planner what the gateway does not tell: whether a query updates its rows,
// whether it ends, and what its LIMIT is. The job takes longer to start than this takes.
func (r *result) describeQueryLocked(ctx context.Context, statement *dialect.Statement, request engine.Request) error {
	// In doubt these are the answers, since they are harmless if wrong.
	r.info.Changelog = true
	r.info.Unbounded = true

	plan, err := r.session.explainLocked(ctx, request.SQL, request.Settings)
	if err != nil {
		return err
	}
	root := physicalRoot.FindStringSubmatch(plan)
	if root == nil {
		return nil
	}
	// Only the plan of a batch job has no modes.
	if !strings.Contains(plan, "changelogMode=[") {
		r.info.Changelog = false
		r.info.Unbounded = false
		return nil
	}
	mode := changelogMode.FindStringSubmatch(root[1])
	r.info.Changelog = mode == nil || mode[1] != "I"

	// A plan quotes nothing, so a string that looks like a Limit must not be enough to cut the result.
	if !r.info.Changelog && statement.Contains("LIMIT", "FETCH") {
		r.rowsLeft = limitOf(plan)
	}
	if r.rowsLeft != noLimit {
		// Its rows may still take any time to come.
		return nil
	}
	if !strings.Contains(plan, "Scan(") {
		r.info.Unbounded = false
		return nil
	}

	// The batch planner refuses a source that has no end.
	asBatch := maps.Clone(request.Settings)
	asBatch["execution.runtime-mode"] = "batch"
	batchPlan, err := r.session.explainLocked(ctx, request.SQL, asBatch)
	r.info.Unbounded = batchPlan == ""
	return err
}

// explainLocked returns the plan of a query, which is empty if the planner refuses it.
// It fails only for a ConnectionError, or because ctx has ended.
func (s *session) explainLocked(ctx context.Context, query string, settings map[string]string) (string, error) {
	rows, err := s.listLocked(ctx, "EXPLAIN CHANGELOG_MODE "+query, settings, 1)
	if fatal := pool.OnlyFatal(ctx, err); fatal != nil {
		return "", fatal
	}
	if len(rows) == 0 {
		return "", nil
	}
	return rows[0][0], nil
}

// limitOf returns the most rows that a plan can give, if it is a limit with only projections above it, or else noLimit.
// Flink's job on a stream would run on after those rows.
func limitOf(plan string) int64 {
	match := topLimit.FindStringSubmatch(plan)
	if match == nil || strings.Contains(match[0], "where=[") {
		return noLimit
	}
	limit, err := strconv.ParseInt(match[1], 10, 64)
	if err != nil {
		return noLimit
	}
	return limit
}
