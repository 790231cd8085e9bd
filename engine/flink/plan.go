package flink

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const noLimit = -1

var (
	// The root of a plan ends where its first input or the next section starts.
	physicalRoot  = regexp.MustCompile(`(?s)\n== Optimized Physical Plan ==\n(.*?)\n(?:[+:]- |\n|$)`)
	topLimit      = regexp.MustCompile(`\n== Optimized Physical Plan ==\n(?:Calc\(.*\n *\+- )*Limit\(offset=\[\d+\], fetch=\[(\d+)\]`)
	changelogMode = regexp.MustCompile(`changelogMode=\[([A-Z,]*)\]\)$`)
)

// learnKind asks the planner what the gateway does not tell: whether a query updates its rows, and whether it ends.
// The job takes longer to start than this takes. In doubt the answer is the one that is harmless if wrong.
func (r *result) learnKind(ctx context.Context, statement sqltext.Tokens, request engine.Request) error {
	r.info.Changelog, r.info.Unbounded = true, true
	explain := func(settings map[string]string) (plan string, fatal error) {
		rows, err := r.link.listInTurn(ctx, "EXPLAIN CHANGELOG_MODE "+request.SQL, settings, 1)
		if pool.IsLoss(err) || ctx.Err() != nil {
			return "", cmp.Or(err, context.Cause(ctx))
		} else if len(rows) > 0 {
			plan = rows[0][0]
		}
		return plan, nil
	}

	plan, err := explain(request.Settings)
	root := physicalRoot.FindStringSubmatch(plan)
	if root == nil {
		return err
	}
	mode := changelogMode.FindStringSubmatch(root[1])
	// Only the plan of a batch job has no modes.
	if !strings.Contains(plan, "changelogMode=[") {
		r.info.Changelog, r.info.Unbounded = false, false
		return nil
	}
	r.info.Changelog = mode == nil || mode[1] != "I"
	// A plan quotes nothing, so a string alone must not be able to cut the result.
	if !r.info.Changelog && statement.Contains("LIMIT", "FETCH") {
		r.left = limitOf(plan)
	}
	if r.left != noLimit || !strings.Contains(plan, "Scan(") {
		r.info.Unbounded = r.left != noLimit
		return nil
	}
	// The batch planner refuses a source that has no end.
	asBatch := maps.Clone(request.Settings)
	asBatch["execution.runtime-mode"] = "batch"
	plan, err = explain(asBatch)
	r.info.Unbounded = plan == ""
	return err
}

// limitOf returns the most rows that a plan can give, if it is a limit with only projections above it.
// Flink's job on a stream would run on after those rows.
func limitOf(plan string) int64 {
	if match := topLimit.FindStringSubmatch(plan); match != nil && !strings.Contains(match[0], "where=[") {
		if limit, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			return limit
		}
	}
	return noLimit
}
