package duckdb

import (
	"errors"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// executeWithGrants sends a statement again with each need that it has, as a session does, and returns those.
func (u *user) executeWithGrants(sql string) (needs []planning.Need) {
	u.t.Helper()
	grant := planning.Grant(planning.Unreserved)
	for {
		ctx := planning.WithGrant(u.t.Context(), grant)
		request := engine.Request{SQL: sql, Log: func(string) {}, Progress: func(engine.Progress) {}}
		result, err := u.session.Execute(ctx, request)
		need, needsMore := errors.AsType[*planning.Need](err)
		if !needsMore {
			testkit.Must(u.t, err)
			testkit.Must(u.t, result.Close(ctx))
			return needs
		}
		needs = append(needs, *need)
		grant = planning.Grant(need.Bytes)
	}
}

func TestALargeStatementAsksForPlanningMemoryBeforeItRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t, "memory: 256MiB")
	u.run("CREATE TABLE t (a TEXT)")
	rows := strings.Repeat("(1),", 999) + "(1)"
	testkit.Equal(t, u.executeWithGrants("SET hivevar:rows="+rows), nil)
	testkit.Equal(t, u.executeWithGrants("SET hivevar:text="+strings.Repeat("x", 100_000)), nil)
	testkit.Equal(t, u.executeWithGrants("INSERT INTO t VALUES (1)"), nil)
	for sql, least := range map[string]int64{
		"INSERT INTO t VALUES " + rows:                   4000 * 1600,
		"INSERT INTO t VALUES ${rows}, ${rows}":          8000 * 1600,
		"INSERT INTO t VALUES ('${text}${text}${text}')": 300_000 * 16,
	} {
		needs := u.executeWithGrants(sql)
		last := needs[len(needs)-1]
		testkit.Equal(t, last.Bytes >= least && last.Bytes < least*11/10, true)
		testkit.Equal(t, last.Budget, 128<<20)
	}
	u.expect("SELECT count(*) FROM t", "3002")
}

func TestEachTenantHasAPlanningBudget(t *testing.T) {
	t.Parallel()
	u := newUser(t, "{memory: 256MiB, share_level: user, max_instances: 2}")
	sql := "VALUES " + strings.Repeat("(1),", 999) + "(1)"
	ours := u.executeWithGrants(sql)[0]
	theirs := u.as(engine.SessionInfo{User: "another"}).executeWithGrants(sql)[0]
	testkit.Equal(t, []int64{ours.Budget, theirs.Budget}, []int64{64 << 20, 64 << 20})
	testkit.Equal(t, ours.Database == theirs.Database, false)
}
