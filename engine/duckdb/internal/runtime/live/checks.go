package live

import (
	"context"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file asks DuckDB's binder what the syntax tree does not show.

// planOf returns a query's plan as JSON, or DuckDB's reason why it has none.
func (s *State) planOf(ctx context.Context, sql string) (string, error) {
	rows, err := s.runner.conn.Strings(ctx, "SELECT system.main.json_serialize_plan("+sqltext.QuoteString(sql)+")")
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// looseType finds, in a plan, a type whose equal values hash() may tell apart.
var looseType = regexp.MustCompile(`"collation":"[^"]|"id":"VARIANT"`)

// checkKeyTypes sets the query's hasLooseKeys. Only a plan shows a collation inside a list or a struct.
func (s *State) checkKeyTypes(ctx context.Context) error {
	serialized, err := s.planOf(ctx, "FROM "+s.staging.Table())
	s.query.hasLooseKeys = looseType.MatchString(serialized)
	return err
}

// acrossGroups finds, in the plan of a query on the groups, what makes one group's row depend on anything else.
// An aggregate there does not bind.
var acrossGroups = regexp.MustCompile(`^\{"error":true|"type":"LOGICAL_(WINDOW|UNNEST|AGGREGATE\w+|\w+_JOIN|CROSS\w+)"`)

// checkMacros refuses a macro that hides what Split would have refused. The table groups must exist.
func (s *State) checkMacros(ctx context.Context) error {
	if len(s.query.macros) == 0 {
		return nil
	}
	serialized, err := s.planOf(ctx, s.query.finalized(s.groups.name, "true"))
	if err != nil || !acrossGroups.MatchString(serialized) {
		return err
	}
	return refuse("an aggregate, a window function or a subquery inside the macro %s",
		strings.Join(s.query.macros, " or "))
}
