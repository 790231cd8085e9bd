//go:build interop

package spark

import (
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/hive"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func showTablesAsHiveDoes(t *testing.T, s stage) {
	open := func(keys string) *enginekit.User {
		pool := enginekit.Use(t, hive.Factory, "{backends: ["+s.spark.Name+"], "+keys+"}")
		return enginekit.Open(t, pool, engine.SessionInfo{User: "ada"})
	}
	testkit.Equal(t, open("").Run("SHOW TABLES IN shop LIKE 'line*'"), "shop|line_items|false")

	user := open("show_tables: hive")
	testkit.Equal(t, user.Run("SHOW TABLES IN `shop` LIKE 'line*'"), "line_items")
	testkit.Equal(t, user.Run("SHOW TABLES IN shop LIKE 'none'"), "")
	testkit.Equal(t, user.Run("CREATE TEMPORARY VIEW mine AS SELECT 1", "SHOW VIEWS IN `shop` LIKE 'mi*'"), "mine")
	testkit.Contains(t, user.Run("SHOW TABLE EXTENDED IN shop LIKE 'line*'"), "shop|line_items|false|")
}
