//go:build interop

package integration

import (
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// shareLevels has an engine at each level. grace and edsger are in one group of the directory, and alan in another.
func shareLevels(t *testing.T, d directory) {
	levels := []string{"server", "group", "user", "connection"}
	configuration := fmt.Sprintf("auth: {ldap: {url: %s, %s user_base: '%s'}}\ndefault_engine: server\nengines:", d.plain, searchLogin+withGroups, people)
	for _, level := range levels {
		configuration += fmt.Sprintf("\n  %s: {type: duckdb, share_level: %[1]s}", level)
	}
	s := serveConfigured(t, configuration)
	connect := func(user string) *jdbc {
		return connectJDBC(t, fmt.Sprintf("jdbc:hive2://%s/default;user=%s;password=ldap-%[2]s", s.address, user))
	}
	owner := connect("grace")
	for _, level := range levels {
		owner.run("SET tailgate.engine="+level, "CREATE TABLE diary AS SELECT 7")
	}
	seenBy := func(j *jdbc) (seen []string) {
		for _, level := range levels {
			j.run("SET tailgate.engine=" + level)
			if j.all("SHOW TABLES LIKE 'diary'") != "" {
				seen = append(seen, level)
			} else {
				testkit.Contains(t, j.execute("SELECT * FROM diary"), "does not exist")
			}
		}
		return seen
	}
	testkit.Equal(t, seenBy(owner), levels)
	testkit.Equal(t, seenBy(connect("grace")), levels[:3])
	testkit.Equal(t, seenBy(connect("edsger")), levels[:2])
	testkit.Equal(t, seenBy(connect("alan")), levels[:1])
}
