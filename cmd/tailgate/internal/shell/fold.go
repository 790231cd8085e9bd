package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// maxFoldBytes bounds the rows that a fold keeps. Those furthest from the screen are dropped, and only counted.
	maxFoldBytes = 64 << 20
	// rowOverhead is about what a row occupies besides its text.
	rowOverhead = 200
	// cellSeparator is a control character, so no printable cell has it.
	cellSeparator = "\x00"
)

// fold is the table that a changelog adds up to.
//
// A changelog names no key, so a row is known by all its cells, and may be there several times. +I and +U add a row,
// and -U and -D take one away. A +U or a -U can come alone, as when a row enters or leaves a WHERE.
type fold struct {
	order    order
	maxBytes int

	// rows has the copies of each row, by their text.
	rows        map[string][]*foldedRow
	kept, bytes int
	// dropped counts the rows of the table that are not kept.
	dropped int
	// unmatched counts the changes that took away a row which was never added.
	unmatched int

	nextPlace int64
	// leaving is the row that the last change took away, if that was a -U. A +U takes over its place.
	leaving *foldedRow
	// isUpdatingDropped means that the last change was the -U of a row that is not kept.
	isUpdatingDropped bool
}

type foldedRow struct {
	// text is the printable cells, with cellSeparator between them.
	text string
	// sortValues has a value for each key of the order.
	sortValues []any
	// place rises in the order in which the rows first came.
	place int64
}

// size returns about how many bytes the row takes. Its sortValues take at most as much again.
func (r *foldedRow) size() int {
	size := rowOverhead + len(r.text)
	if len(r.sortValues) > 0 {
		return 2 * size
	}
	return size
}

func newFold(order order) *fold {
	return &fold{order: order, maxBytes: maxFoldBytes, rows: map[string][]*foldedRow{}}
}

// apply makes one change.
func (f *fold) apply(change engine.Change, cells []any) {
	replaced, replacesDropped := f.leaving, f.isUpdatingDropped
	f.leaving, f.isUpdatingDropped = nil, false
	switch {
	case change == engine.Delete:
		f.remove(cells)
	case change == engine.UpdateBefore:
		f.leaving, f.isUpdatingDropped = f.remove(cells)
	case change == engine.UpdateAfter && replaced != nil:
		f.add(cells, replaced.place)
	case change == engine.UpdateAfter && replacesDropped && !f.order.sorts():
		// Its place is far above the screen.
		f.dropped++
	default:
		f.add(cells, f.nextPlace)
		f.nextPlace++
	}
}

func rowText(cells []any) string { return strings.Join(textsOf(cells), cellSeparator) }

func (f *fold) add(cells []any, place int64) {
	row := &foldedRow{text: rowText(cells), sortValues: f.order.valuesOf(cells), place: place}
	f.rows[row.text] = append(f.rows[row.text], row)
	f.kept++
	f.bytes += row.size()
	if f.bytes > f.maxBytes {
		f.prune()
	}
}

// remove takes away one copy of a row, and returns that if it was kept.
func (f *fold) remove(cells []any) (row *foldedRow, wasDropped bool) {
	text := rowText(cells)
	copies := f.rows[text]
	switch {
	case len(copies) == 0 && f.dropped > 0:
		f.dropped--
		return nil, true
	case len(copies) == 0:
		f.unmatched++
		return nil, false
	}
	last := len(copies) - 1
	row = copies[last]
	if last == 0 {
		delete(f.rows, text)
	} else {
		f.rows[text] = slices.Delete(copies, last, last+1)
	}
	f.kept--
	f.bytes -= row.size()
	return row, false
}

// prune drops rows until a quarter of the room is free, so that it is seldom needed.
func (f *fold) prune() {
	ranked := f.ranked(f.kept)
	f.rows, f.kept, f.bytes = map[string][]*foldedRow{}, 0, 0
	for _, row := range ranked {
		if f.kept > 0 && f.bytes+row.size() > f.maxBytes/4*3 {
			break
		}
		f.rows[row.text] = append(f.rows[row.text], row)
		f.kept++
		f.bytes += row.size()
	}
	f.dropped += len(ranked) - f.kept
}

// rank puts first the rows that a screen should show: the first in the query's order, or else the newest.
func (f *fold) rank(a, b *foldedRow) int {
	if !f.order.sorts() {
		return cmp.Compare(b.place, a.place)
	}
	return cmp.Or(f.order.compare(a.sortValues, b.sortValues), cmp.Compare(a.place, b.place))
}

// ranked returns the count rows that rank first, of those that are kept and the extra ones.
// For a small count, it passes over most rows with one comparison.
func (f *fold) ranked(count int, extra ...*foldedRow) []*foldedRow {
	best := extra
	var cutoff *foldedRow
	for _, copies := range f.rows {
		for _, row := range copies {
			if cutoff != nil && f.rank(row, cutoff) > 0 {
				continue
			}
			best = append(best, row)
			if len(best) > 2*count {
				slices.SortFunc(best, f.rank)
				best, cutoff = best[:count], best[count]
			}
		}
	}
	slices.SortFunc(best, f.rank)
	return best[:min(count, len(best))]
}

// view returns up to count rows as they are to be shown, and how many the table has.
// With awaitsUpdate, a row whose -U was the last change is still in the table, since its +U may be on the next page.
func (f *fold) view(count int, awaitsUpdate bool) (rows [][]string, total int) {
	var extra []*foldedRow
	total = f.kept + f.dropped
	if awaitsUpdate && f.leaving != nil {
		extra = append(extra, f.leaving)
	}
	if awaitsUpdate && (f.leaving != nil || f.isUpdatingDropped) {
		total++
	}
	for _, row := range f.ranked(count, extra...) {
		rows = append(rows, strings.Split(row.text, cellSeparator))
	}
	if !f.order.sorts() {
		slices.Reverse(rows)
	}
	return rows, total
}
