//go:build interop

package spark

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	// atOnce is how many statements each server gets at a time.
	atOnce = 3
	// batchSize is how many expressions Spark gets in one SELECT. A statement costs it much more than an expression.
	batchSize = 40
)

var ourSettings = map[string]string{"tailgate.dialect": "spark", "spark.sql.session.timeZone": "UTC"}

// sparkSettings spare Spark work that only pays for large tables.
var sparkSettings = map[string]string{
	"set:hiveconf:spark.sql.shuffle.partitions":         "1",
	"set:hiveconf:spark.sql.leafNodeDefaultParallelism": "1",
	"set:hiveconf:spark.sql.adaptive.enabled":           "false",
	"set:hiveconf:spark.sql.codegen.wholeStage":         "false",
	"set:hiveconf:spark.sql.codegen.factoryMode":        "NO_CODEGEN",
}

// oracle puts the same questions to Tailgate and to Spark.
type oracle struct {
	ours, spark sessions

	mu sync.Mutex
	// known has Spark's answers by their questions.
	known map[string]answer
}

// keptAnswer is a line of the file that -answers names.
type keptAnswer struct {
	Question string
	Answer   answer
}

func newOracle(t *testing.T, sparkAddress, ourAddress string) *oracle {
	o := &oracle{
		ours:  openSessions(t, ourAddress, ourSettings),
		spark: openSessions(t, sparkAddress, sparkSettings),
		known: map[string]answer{},
	}
	kept, _ := os.ReadFile(*answersFile) // There is none at first.
	for line := range strings.Lines(string(kept)) {
		var k keptAnswer
		testkit.Must(t, json.Unmarshal([]byte(line), &k))
		o.known[k.Question] = k.Answer
	}
	return o
}

// createTables runs the statements that make the table emp, on each server that lacks it.
func (o *oracle) createTables(t *testing.T, statements []string) {
	for _, server := range []sessions{o.ours, o.spark} {
		if server.ask(t, "DESCRIBE emp").Error == "" {
			continue
		}
		for _, statement := range statements {
			testkit.Equal(t, server.ask(t, statement).Error, "")
		}
	}
}

// verdict has both answers to a query. Spark is not asked what we refuse, since an error is always allowed.
type verdict struct {
	query query
	// asked is the query in the form that shows its whole type and its exact value.
	asked        query
	ours, sparks answer
}

func (v verdict) isSame() bool {
	if v.sparks.Error != "" || !slices.Equal(v.ours.Types, v.sparks.Types) {
		return false
	}
	if !unfixed.MatchString(v.query.String()) {
		return sameRows(v.ours.Rows, v.sparks.Rows, v.query.isOrdered())
	}
	sameType := func(a, b []string) bool { return !v.query.isOneValue() || a[1] == b[1] }
	return slices.EqualFunc(v.ours.Rows, v.sparks.Rows, sameType)
}

func (o *oracle) judge(t *testing.T, queries []query) []verdict {
	verdicts := inParallel(queries, func(q query) verdict { return o.askOurs(t, q) })
	// Expressions that give one row from the same FROM clause can share a SELECT.
	sharing := map[string][]query{}
	for _, v := range verdicts {
		if _, isKnown := o.recall(v.asked.String()); !isKnown && v.query.isOneValue() && len(v.ours.Rows) == 1 {
			sharing[v.asked.rest] = append(sharing[v.asked.rest], v.asked)
		}
	}
	var batches [][]query
	for _, shared := range sharing {
		batches = slices.AppendSeq(batches, slices.Chunk(shared, batchSize))
	}
	inParallel(batches, func(batch []query) any {
		o.askAhead(t, batch)
		return nil
	})
	return inParallel(verdicts, func(v verdict) verdict {
		if v.ours.Error == "" {
			v.sparks = o.askSpark(t, v.asked.String())
		}
		return v
	})
}

// askOurs selects one value with its typeof, since the protocol does not tell what is inside a nested type.
// A nested value is cast to a string: the servers write it differently, and Spark sorts a map's keys as it does so.
func (o *oracle) askOurs(t *testing.T, q query) verdict {
	if !q.isOneValue() {
		return verdict{query: q, asked: q, ours: o.ours.ask(t, q.String())}
	}
	value, itsType := q.items[0], "typeof("+q.items[0]+")"
	v := verdict{query: q, asked: q.with(value, itsType)}
	v.ours = o.ours.ask(t, v.asked.String())
	if v.ours.Error == "" && isNested(v.ours.Types[0]) {
		v.asked = q.with("CAST("+value+" AS STRING)", itsType)
		v.ours = o.ours.ask(t, v.asked.String())
	}
	return v
}

// askAhead learns Spark's answers to many queries of two columns at once. If that fails, it tries each half.
func (o *oracle) askAhead(t *testing.T, batch []query) {
	if len(batch) < 2 {
		return
	}
	var items []string
	for _, q := range batch {
		items = append(items, q.items...)
	}
	all := o.spark.ask(t, batch[0].with(items...).String())
	if len(all.Rows) != 1 || len(all.Types) != len(items) {
		o.askAhead(t, batch[:len(batch)/2])
		o.askAhead(t, batch[len(batch)/2:])
		return
	}
	for i, q := range batch {
		o.remember(t, q.String(), answer{Types: all.Types[2*i:][:2], Rows: [][]string{all.Rows[0][2*i:][:2]}})
	}
}

func (o *oracle) askSpark(t *testing.T, question string) answer {
	a, isKnown := o.recall(question)
	if !isKnown {
		a = o.spark.ask(t, question)
		o.remember(t, question, a)
	}
	return a
}

func (o *oracle) recall(question string) (_ answer, isKnown bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	a, isKnown := o.known[question]
	return a, isKnown
}

func (o *oracle) remember(t *testing.T, question string, a answer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.known[question] = a
	if *answersFile == "" || a.isLost {
		return
	}
	file, err := os.OpenFile(*answersFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		err = cmp.Or(json.NewEncoder(file).Encode(keptAnswer{question, a}), file.Close())
	}
	if err != nil {
		t.Error(err)
	}
}

// inParallel returns what work makes of each input, in order.
func inParallel[In, Out any](inputs []In, work func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, input := range inputs {
		group.Go(func() error {
			outputs[i] = work(input)
			return nil
		})
	}
	_ = group.Wait() // None fails.
	return outputs
}
