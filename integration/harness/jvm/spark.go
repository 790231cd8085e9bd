package jvm

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// SparkJars returns a class path with the jars of Spark's distribution, among them the stock Hive JDBC driver.
func SparkJars(tb testing.TB) string {
	tb.Helper()
	return harness.Installed(tb, "INTEROP_SPARK_HOME") + "/jars/*"
}

// SparkClassPath returns the class path that the scripts in Spark's bin give to Java. A class archive fits only the
// very path that it was made with.
func SparkClassPath(tb testing.TB) string {
	tb.Helper()
	home := harness.Installed(tb, "INTEROP_SPARK_HOME")
	logging, err := filepath.Glob(home + "/jars/slf4j-api-*.jar")
	testkit.Must(tb, err)
	return home + "/conf:" + strings.Join(logging, ":") + ":" + SparkJars(tb)
}
