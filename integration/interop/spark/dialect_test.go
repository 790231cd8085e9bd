//go:build interop

package spark

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// These flags are for TestDialectOnRunningSpark.
var (
	runningSpark  = flag.String("spark", "", "host:port of a Spark Thrift Server")
	answersFile   = flag.String("answers", "", "a file that keeps Spark's answers from run to run")
	onlyFunctions = flag.String("functions", ".*", "a regular expression for the whole names of the functions to try")
	refusalsFile  = flag.String("refusals", "", "a file that gets each refused query, with its error")
)

const dialectTestdata = "engine/duckdb/internal/frontend/sparksql/testdata/"

// TestDialectOnRunningSpark is the scenario Dialect, for those who work on a function and keep a Spark running.
func TestDialectOnRunningSpark(t *testing.T) {
	if *runningSpark == "" {
		t.Skip("-spark names no server. TestInteropSpark/Dialect starts its own")
	}
	dialectGivesSparksAnswers(t, *runningSpark)
}

// dialectGivesSparksAnswers checks that tailgate.dialect=spark gives Spark's answer or an error.
func dialectGivesSparksAnswers(t *testing.T, sparkAddress string) {
	o := newOracle(t, sparkAddress, harness.Serve(t).Address)
	o.createTables(t, statementsIn(t, "setup.sql"))
	var refusals []string
	// check returns the queries that gave Spark's answer. minShare of them must.
	check := func(t *testing.T, queries []query, minShare float64) (same []query) {
		refused, different := 0, 0
		for _, v := range o.judge(t, queries) {
			switch {
			case v.ours.Error != "":
				refused++
				refusals = append(refusals, fmt.Sprintf("%s => %s\n", v.query, v.ours))
			case v.isSame() || isExcused(v):
				same = append(same, v.query)
			default:
				different++
				t.Errorf("%s\n  ours: %s\n Spark: %s", v.query, v.ours, v.sparks)
			}
		}
		t.Logf("%d queries: %d same, %d refused, %d different", len(queries), len(same), refused, different)
		if *onlyFunctions == ".*" && float64(len(same)) < max(1, minShare*float64(len(queries))) {
			t.Errorf("at least %.0f%% must give Spark's answer", 100*minShare)
		}
		return same
	}
	t.Run("Manual", func(t *testing.T) {
		examples := manualExamples(t, o, regexp.MustCompile("^(?:"+*onlyFunctions+")$"))
		running := check(t, examples, 0.6)
		t.Run("VariedArguments", func(t *testing.T) { check(t, variations(running), 0.6) })
	})
	t.Run("Everyday", func(t *testing.T) { check(t, queriesIn(t, "everyday.txt"), 0.9) })
	t.Run("Edge", func(t *testing.T) { check(t, queriesIn(t, "edge.txt"), 0.5) })
	if *refusalsFile != "" {
		testkit.Must(t, os.WriteFile(*refusalsFile, []byte(strings.Join(refusals, "")), 0o600))
	}
}

// unfixed matches the calls whose value is random, or depends on the time, the server or the order of rows, as
// in a tie. Of those, only the type is compared.
var unfixed = regexp.MustCompile(`(?i)\b(` +
	`(rand|randn|random|uuid|now|curdate|unix_timestamp|version|user|session_user)\(\)|` +
	`current_(date|timestamp|user|catalog)\b|localtimestamp\b|(shuffle|collect_set)\(|` +
	`mode\(col, false\)|(min|max)_by\(x, y \* 0\))`)

// excuses lists where Spark fails and we may answer, by a part of the query and of Spark's error.
var excuses = []struct{ query, sparksError, reason string }{
	{"-2147483648)", "IndexOutOfBoundsException", "Spark's abs of the smallest int is negative, and it then crashes"},
	{"-2147483648)", "NegativeArraySizeException", "The same"},
}

func isExcused(v verdict) bool {
	for _, excuse := range excuses {
		if strings.Contains(v.query.String(), excuse.query) && strings.Contains(v.sparks.Error, excuse.sparksError) {
			return true
		}
	}
	return false
}

// example matches a query in a function's description. The SET statements among them are left out.
var example = regexp.MustCompile(`(?ims)^\s*> (SELECT\b.*?);\s*$`)

// manualExamples returns each example in Spark's manual once, also those that Spark itself cannot run.
func manualExamples(t *testing.T, o *oracle, wanted *regexp.Regexp) (examples []query) {
	names := o.askSpark(t, "SHOW SYSTEM FUNCTIONS").column()
	names = slices.DeleteFunc(names, func(name string) bool { return !wanted.MatchString(name) })
	descriptions := inParallel(names, func(name string) answer {
		return o.askSpark(t, "DESCRIBE FUNCTION EXTENDED `"+name+"`")
	})
	for i, description := range descriptions {
		testkit.Equal(t, description.Error, "")
		for _, match := range example.FindAllStringSubmatch(strings.Join(description.column(), "\n"), -1) {
			examples = append(examples, newQuery(names[i], match[1]))
		}
	}
	return distinct(examples)
}

// statementsIn reads one of the dialect's own files of cases, without the answers that it has recorded.
func statementsIn(t *testing.T, name string) (statements []string) {
	for line := range strings.Lines(harness.ReadFile(t, harness.Path(t, dialectTestdata+name))) {
		statement, _, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if statement != "" && !strings.HasPrefix(statement, "--") {
			statements = append(statements, statement)
		}
	}
	return statements
}

func queriesIn(t *testing.T, name string) (queries []query) {
	for _, text := range statementsIn(t, name) {
		queries = append(queries, newQuery("", text))
	}
	return queries
}
