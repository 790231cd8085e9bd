package runtime

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const progressInterval = 200 * time.Millisecond

// progressHeaders has empty columns because beeline draws a table only if it has nine.
var progressHeaders = []string{"STAGE", "", "STATUS", "TOTAL", "COMPLETED", "", "", "", ""}

// progress tells the client how far a statement has come: by the offsets of its topics if it reads any, and otherwise
// by DuckDB's own estimate. For a query that follows its topics it gives their lag.
//
// A timer makes each report, and runs only while something happens. So a statement that ends within the first
// interval is never reported, and an idle stream wakes nobody.
type progress struct {
	report func(engine.Progress)

	// mu guards the rest, and is held during a report, so that none comes after close.
	mu sync.Mutex
	// timer is nil unless a report is due.
	timer *time.Timer
	// percentDone asks DuckDB. It is nil unless DuckDB is starting the statement.
	percentDone func() float64
	reads       []*topicRead
	follows     bool
	wasReported bool
	isClosed    bool
}

// topicRead is one scan of a topic.
type topicRead struct {
	definition string
	offsets    int64
	// meter is nil until the scan starts.
	meter *engine.Meter
}

// whileStarting reports at intervals while start runs the statement up to its first row, or to its end.
func (p *progress) whileStarting(percentDone func() float64, start func() error) error {
	p.mu.Lock()
	p.percentDone = percentDone
	p.startTimer()
	p.mu.Unlock()

	err := start()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.percentDone = nil
	p.stopTimer()
	if err == nil && p.wasReported {
		p.report(p.describe())
	}
	return err
}

// expect notes a topic that has been located, with the number of offsets to read.
func (p *progress) expect(definition string, offsets int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reads = append(p.reads, &topicRead{definition: definition, offsets: offsets})
}

// expected returns what expect was told of a topic.
func (p *progress) expected(definition string) (offsets int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if read := p.firstRead(definition); read != nil {
		return read.offsets
	}
	return 0
}

// watch takes the meter of a scan that has started, whose lag is what remains of it. It ignores all but topics.
func (p *progress) watch(definition string, meter *engine.Meter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch first := p.firstRead(definition); {
	case first == nil:
	case first.meter == nil:
		first.meter = meter
	default:
		p.reads = append(p.reads, &topicRead{definition: definition, offsets: first.offsets, meter: meter})
	}
}

func (p *progress) firstRead(definition string) *topicRead {
	i := slices.IndexFunc(p.reads, func(read *topicRead) bool { return read.definition == definition })
	if i < 0 {
		return nil
	}
	return p.reads[i]
}

// follow makes the reports give the lag, since the query has no end to measure against.
func (p *progress) follow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.follows = true
}

// reportSoon has a report made within the interval.
func (p *progress) reportSoon() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startTimer()
}

func (p *progress) startTimer() {
	if p.timer == nil && !p.isClosed {
		p.timer = time.AfterFunc(progressInterval, p.reportIfDue)
	}
}

func (p *progress) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}

func (p *progress) reportIfDue() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	p.stopTimer()
	p.wasReported = true
	p.report(p.describe())
	if p.percentDone != nil {
		p.startTimer()
	}
}

// finish completes the bar of a bounded result that has given its last row, as it may have before its topics' ends.
func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopTimer()
	p.isClosed = true
	if total, _ := p.offsets(); p.wasReported && !p.follows && total > 0 {
		p.report(describeStage("Kafka", "FINISHED", "RECORDS", total, total))
	}
}

// close ends the reports.
func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopTimer()
	p.isClosed = true
}

// offsets returns how many offsets the reads had at their start, and how many remain.
func (p *progress) offsets() (total, remaining int64) {
	for _, read := range p.reads {
		total += read.offsets
		if read.meter == nil {
			remaining += read.offsets
		} else {
			remaining += read.meter.Lag.Load()
		}
	}
	return total, remaining
}

func (p *progress) describe() engine.Progress {
	total, remaining := p.offsets()
	isStarting := p.percentDone != nil
	switch {
	case p.follows:
		return engine.Progress{Summary: fmt.Sprint("LAG: ", remaining)}
	case total > 0 && (isStarting || remaining > 0):
		return describeStage("Kafka", "RUNNING", "RECORDS", max(0, total-remaining), total)
	case total > 0:
		return describeStage("Kafka", "FINISHED", "RECORDS", total, total)
	case isStarting:
		percent := max(0, p.percentDone())
		running := describeStage("DuckDB", "RUNNING", "DONE", int64(percent), 100)
		running.Fraction = percent / 100
		return running
	}
	return describeStage("DuckDB", "FINISHED", "DONE", 100, 100)
}

func describeStage(stage, status, unit string, done, total int64) engine.Progress {
	row := []string{stage, "", status, strconv.FormatInt(total, 10), strconv.FormatInt(done, 10), "", "", "", ""}
	return engine.Progress{
		Fraction: float64(done) / float64(total),
		Headers:  progressHeaders,
		Rows:     [][]string{row},
		Summary:  fmt.Sprintf("%s: %d/%d", unit, done, total),
	}
}
