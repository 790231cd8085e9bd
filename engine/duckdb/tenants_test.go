package duckdb

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func person(name string, groups ...string) engine.SessionInfo {
	return engine.SessionInfo{User: name, Groups: groups}
}

func (t *tenants) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}

func TestWhoSeesATableAtEachShareLevel(t *testing.T) {
	t.Parallel()
	others := []engine.SessionInfo{
		person("ada", "all", "lab"),
		person("bob", "all", "lab"),
		person("Ada", "all"),
		person("lab"),
		person("../user/ada"),
	}
	for configuration, want := range map[string]string{
		"share_level: server":                       "11111",
		"share_level: GROUP":                        "11100",
		"{share_level: group, share_groups: [lab]}": "11000",
		"share_level: user":                         "10000",
		"share_level: connection":                   "00000",
	} {
		u, seen := newUser(t, configuration), ""
		u.as(others[0]).run("CREATE TABLE t (a INT)")
		for _, other := range others {
			seen += u.as(other).run("SELECT count(*) FROM duckdb_tables()")
		}
		testkit.Equal(t, configuration+" "+seen, configuration+" "+want)
	}
}

func TestInstancesShareOneLimitAndMakeRoom(t *testing.T) {
	t.Parallel()
	u := newUser(t, "{share_level: user, memory: 256MiB, temp_space: 1GiB, max_instances: 2}")
	ada := u.as(person("ada"))
	ada.expect("SELECT current_setting('memory_limit'), current_setting('max_temp_directory_size')", "128.0 MiB|512.0 MiB")
	ada.expectError("SELECT len(list(range::STRING || repeat('x', 100))) FROM range(3000000)", "Out of Memory")
	ada.run("CREATE TABLE t AS SELECT 7")
	_, err := u.engine.Open(t.Context(), person("bob"))
	testkit.Fails(t, err, "max_instances")
	ada.leave()
	bob := u.as(person("bob"))
	bob.expectError("FROM t", "does not exist")
	bob.leave()
	u.as(person("ada")).expect("FROM t", "7")
	testkit.Equal(t, u.engine.(*tenants).count(), 2)
}

func TestIdleInstancesCloseAndComeBackWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t, "{share_level: user, instance_idle_timeout: 1ms}")
	u.run("CREATE TABLE t (a INT)")
	u.leave()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 3 {
				again := u.another()
				_, err := again.try("INSERT INTO t VALUES (1)")
				if again.leave(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	testkit.Eventually(t, "the instance is closed", func() bool { return u.engine.(*tenants).count() == 0 })
	u.another().expect("SELECT count(*) FROM t", "12")
}

func TestAConnectionsDatabaseEndsWithIt(t *testing.T) {
	t.Parallel()
	u := newUser(t, "share_level: connection")
	databases := func() int {
		found, err := filepath.Glob(filepath.Join(u.spec.StateDir, connectionLevel, "*"))
		testkit.Must(t, err)
		return len(found)
	}
	_, err := u.engine.Open(t.Context(), engine.SessionInfo{Database: "absent"})
	testkit.Fails(t, err, "absent")
	testkit.Equal(t, databases(), 1)
	u.leave()
	testkit.Equal(t, databases(), 0)
}

func TestATenantsDirectoryKeepsItsName(t *testing.T) {
	t.Parallel()
	e := &tenants{sharing: sharing{ShareLevel: groupLevel}}
	testkit.Equal(t, e.directoryOf(person("abc")), "user/abc-ba7816bf8f01cfea414140de5dae2223")
	testkit.Equal(t, e.directoryOf(person("x", "Lab/1"))[:12], "group/lab_1-")
}

func TestBadSharingIsNamed(t *testing.T) {
	t.Parallel()
	for configuration, want := range map[string]string{
		"share_level: team":                                     "share_level: want",
		"max_instances: 2":                                      "another share_level",
		"{share_level: user, share_groups: [a]}":                "share_groups",
		"{share_level: user, memory: 128MiB, max_instances: 3}": "enough for 2",
	} {
		_, err := Factory(testSpec(t, configuration))
		testkit.Fails(t, err, want)
	}
}
