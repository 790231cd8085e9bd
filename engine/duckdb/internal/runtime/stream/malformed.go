package stream

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// This file has what a rowDecoder tells the user about the records that it cannot read, or not wholly.

const (
	// The first faults of a kind get a log line each. After them there is a count at most once in an interval.
	faultsLoggedSingly = 10
	faultCountInterval = 10 * time.Second
)

// tally counts one kind of fault, and how much of that the log has told.
type tally struct {
	count, reported int64
	lines           int
	reportedAt      time.Time
}

// add counts faults of one message, and reports whether they get a line of their own.
func (t *tally) add(count int) (isLogged bool) {
	t.count += int64(count)
	if t.lines == faultsLoggedSingly {
		return false
	}
	t.lines++
	t.reported = t.count
	return true
}

// takeNews reports whether the count has grown and was last told over an interval ago. It then counts as told.
func (t *tally) takeNews(interval time.Duration) bool {
	if t.count == t.reported || time.Since(t.reportedAt) < interval {
		return false
	}
	t.reported = t.count
	t.reportedAt = time.Now()
	return true
}

// reportSkipped logs the counts of skipped messages and of fields that became NULL, if they have grown.
func (d *rowDecoder) reportSkipped() { d.reportCounts(0) }

// reportSkippedIfDue is reportSkipped, at most once in faultCountInterval.
func (d *rowDecoder) reportSkippedIfDue() { d.reportCounts(faultCountInterval) }

func (d *rowDecoder) reportCounts(interval time.Duration) {
	if d.skipped.takeNews(interval) {
		d.env.Log(fmt.Sprintf("Skipped %d malformed messages so far in topic %q.", d.skipped.count, d.table.label()))
	}
	if d.nulled.takeNews(interval) {
		d.env.Log(fmt.Sprintf("Read %d malformed fields as NULL so far in topic %q.", d.nulled.count, d.table.label()))
	}
}

// place says where the current record is.
func (d *rowDecoder) place() string {
	return fmt.Sprintf("topic %q, partition %d, offset %d", d.record.Topic, d.record.Index, d.record.Offset)
}

// reportFaults counts and logs what was wrong with a part of a record that has given rows.
func (d *rowDecoder) reportFaults(ctx context.Context, p *partDecoder) {
	if p.found.firstBadRow != nil {
		d.countSkipped(ctx, p, "a part of a malformed message", p.found.firstBadRow)
	}
	if p.found.nulls > 0 && d.nulled.add(p.found.nulls) {
		d.env.Log(fmt.Sprintf("Read a malformed field as NULL (%d so far) at %s: %v.%s",
			d.nulled.count, d.place(), p.found.firstNull, d.adviceForFirst(ctx, p, &d.nulled)))
	}
	if p.found.fillsNoColumn && !p.loggedEmptyRow {
		p.loggedEmptyRow = true
		d.env.Log(fmt.Sprintf("The %s at %s fills no column: none of its fields has the name of one.%s",
			p.noun(), d.place(), d.formatAdvice(ctx, p)))
	}
}

// countSkipped counts and logs the current record, or what of it is left out.
func (d *rowDecoder) countSkipped(ctx context.Context, p *partDecoder, what string, cause error) {
	d.env.Meter.Skipped.Add(1)
	if d.skipped.add(1) {
		d.env.Log(fmt.Sprintf("Skipped %s (%d so far) at %s: %v.%s",
			what, d.skipped.count, d.place(), cause, d.adviceForFirst(ctx, p, &d.skipped)))
	}
}

// adviceForFirst is formatAdvice for the first line of a tally only, since it may ask the registry.
func (d *rowDecoder) adviceForFirst(ctx context.Context, p *partDecoder, t *tally) string {
	if t.lines > 1 {
		return ""
	}
	return d.formatAdvice(ctx, p)
}

func (d *rowDecoder) formatAdvice(ctx context.Context, p *partDecoder) string {
	return p.advise(format.Identify(ctx, d.formatEnv, d.record.Topic, p.message, p.isKey))
}

// malformedError returns the user's error for the current record. It advises ignoring errors only if that would leave
// rows worth having: the table can read other records, or this one but for a field.
func (d *rowDecoder) malformedError(ctx context.Context, p *partDecoder, cause error) error {
	place, advice, couldBeNull := d.place(), d.formatAdvice(ctx, p), p.found.couldBeNull
	option := p.prefix + p.name + "." + format.SkipOption
	switch {
	case couldBeNull && (advice == "" && d.readsWithNulls(ctx, p) || d.readsOthers(ctx)):
		advice += fmt.Sprintf(" To read such fields as NULL, declare the table with '%s'='true'", option)
	case !couldBeNull && d.readsOthers(ctx):
		advice += fmt.Sprintf(" To skip such messages, declare the table with '%s'='true'", option)
	case advice == "":
		advice = " No message near it can be read either, so check the table's format and columns"
	}
	return engine.Errorf(engine.Data, "Malformed message at %s: %w.%s", place, cause, advice)
}

// readsWithNulls reports whether the current record would give a row if a part's bad values became NULL.
func (d *rowDecoder) readsWithNulls(ctx context.Context, p *partDecoder) bool {
	p.makesNulls = true
	defer func() { p.makesNulls = false }()
	return d.wouldRead(ctx, d.record)
}

// wouldRead reports whether a record gives a row, without keeping that. It makes the record the current one.
func (d *rowDecoder) wouldRead(ctx context.Context, record *kafka.Record) bool {
	first := d.rows.Len()
	_, err := d.decode(ctx, record, first)
	d.rows.Truncate(first)
	return err == nil && record.Value != nil
}

// readsOthers reports whether some record has given a row, or one of those in batch would.
// It changes the current record.
func (d *rowDecoder) readsOthers(ctx context.Context) bool {
	const mostTried, patience = 1000, 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i := range min(len(d.batch), mostTried) {
		if d.hasRead || ctx.Err() != nil {
			break
		}
		d.hasRead = d.wouldRead(ctx, &d.batch[i])
	}
	return d.hasRead
}

// noun names the part in a sentence.
func (p *part) noun() string {
	if p.isKey {
		return "key"
	}
	return "message"
}

// advise returns a sentence, after a space, that says what a message looks like and how to declare that.
// It returns "" if the part is declared so already.
func (p *part) advise(guess format.Guess) string {
	needsOption := guess.Option != "" && p.options[guess.Option] == ""
	// Any line is CSV of one field, and the other delimiters may be in a field's text.
	isPlausibleCSV := p.name == "csv" && (guess.What == "plain text" || guess.Format == "csv" && !needsOption)
	mayHaveOwnSchema := guess.LacksSchema && strings.HasSuffix(p.name, "-confluent")
	switch {
	case guess.What == "" || guess.Format == p.name && !needsOption || isPlausibleCSV || mayHaveOwnSchema:
		return ""
	case guess.Format == "":
		return fmt.Sprintf(" The %s looks like %s, which no format decodes; '%sformat'='raw' gives its bytes.",
			p.noun(), guess.What, p.prefix)
	}
	declaration := fmt.Sprintf("'%sformat'='%s'", p.prefix, guess.Format)
	if guess.Option != "" {
		declaration += fmt.Sprintf(" and '%s%s.%s'='%s'", p.prefix, guess.Format, guess.Option, guess.Value)
	}
	return fmt.Sprintf(" The %s looks like %s, which needs %s.", p.noun(), guess.What, declaration)
}
