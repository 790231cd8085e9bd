package shell

import (
	"bufio"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift"
)

const (
	// frameInterval is the least time between two drawings of a live table, however fast the changes come.
	frameInterval = 100 * time.Millisecond
	// updateGrace is how long a row stays on the screen after a -U that ended a page, in case its +U follows.
	updateGrace = time.Second
	// statusLines is the room that a live table leaves below itself: for the status line, and for a last line end.
	statusLines = 2
)

// liveTable shows a changelog on a terminal as one table that updates in place.
// One goroutine gives it changes, and another has it drawn.
type liveTable struct {
	screen *screen

	mu   sync.Mutex
	fold *fold
	grid grid
	// changedAt is when the last page came.
	changedAt time.Time
	changes   int64
	// drawn is what the last frame was made of.
	drawn frameInputs
}

// frameInputs is all that can make one frame differ from the one before.
type frameInputs struct {
	changes       int64
	width, height int
	awaitsUpdate  bool
}

// showChangelog keeps the table that a changelog adds up to on the screen, and returns the statement's summary.
// A result that ends is then printed whole. One that is stopped or fails leaves its last frame.
func (s *Shell) showChangelog(
	ctx context.Context, query sqltext.Tokens, columns []thrift.Column, w *watcher,
) (summary string, _ error) {
	columns = columns[1:] // The first is op.
	t := &liveTable{screen: s.screen, fold: newFold(orderOf(query, columns)), grid: newGrid(columns)}
	drawing, stopDrawing := context.WithCancel(ctx)
	var drawer sync.WaitGroup
	drawer.Go(func() {
		for await.Sleep(drawing, frameInterval) == nil {
			t.draw()
		}
	})
	changes, err := s.fetchAll(ctx, w, t.apply)
	stopDrawing()
	drawer.Wait()

	// A LIMIT after EMIT CHANGES can end the result in the middle of an update. The old row then stays.
	_, emit, _ := query.CutEmit()
	awaitsUpdate := emit.HasLimit
	switch {
	case err == nil:
		s.screen.removeTable()
		err = s.screen.writeRows(0, func(out *bufio.Writer) { t.printWhole(out, awaitsUpdate) })
	case changes == 0:
		s.screen.removeTable()
		return "", err
	default:
		t.draw()
		s.screen.leaveTable()
		awaitsUpdate = t.drawn.awaitsUpdate
	}
	_, rows := t.fold.view(0, awaitsUpdate)
	return fmt.Sprintf("%s after %s", countOf(int64(rows), "row"), countOf(changes, "change")), err
}

// apply takes a page of the changelog.
func (t *liveTable) apply(page [][]any) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, row := range page {
		op, _ := row[0].(string)
		t.fold.apply(engine.Change(op), row[1:])
	}
	t.changes += int64(len(page))
	t.changedAt = time.Now()
	return nil
}

// draw brings the screen up to date. A slow terminal does not hold up the changes.
func (t *liveTable) draw() {
	if lines, rows, isNew := t.nextFrame(t.screen.outSize()); isNew {
		t.screen.showTable(lines, int64(rows))
	}
}

// nextFrame returns the lines for a terminal of this size and the table's count of rows, unless nothing has changed.
func (t *liveTable) nextFrame(width, height int) (lines []string, total int, isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	inputs := frameInputs{t.changes, width, height, time.Since(t.changedAt) < updateGrace}
	if inputs == t.drawn {
		return nil, 0, false
	}
	t.drawn = inputs

	// The last position of a line stays free, since terminals differ in when they wrap.
	width--
	room := max(height-frameLines-statusLines, 1)
	rows, total := t.fold.view(room, inputs.awaitsUpdate)
	narrow := t.grid.fitScreen(rows, width)
	hiddenColumns := len(t.grid.widths) - len(narrow.widths)
	// The notes take room from the rows.
	for len(rows) > 1 && len(rows)+len(t.notes(len(rows), total, hiddenColumns)) > room {
		if t.fold.order.sorts() {
			rows = rows[:len(rows)-1]
		} else {
			rows = rows[1:]
		}
	}
	lines = append(narrow.frame(rows), t.notes(len(rows), total, hiddenColumns)...)
	return crop(lines, width, max(height-statusLines, 1)), total, true
}

// notes returns a line for each way in which what is shown falls short of the query's answer.
func (t *liveTable) notes(shown, total, hiddenColumns int) (notes []string) {
	switch order := t.fold.order; {
	case shown < total && order.sorts() && t.fold.dropped > 0:
		notes = append(notes, fmt.Sprintf("%d of %d rows, which are too many to keep in order.", shown, total))
	case shown < total && order.sorts():
		notes = append(notes, fmt.Sprintf("The first %d of %d rows.", shown, total))
	case shown < total:
		notes = append(notes, fmt.Sprintf("The last %d of %d rows.", shown, total))
	}
	if hiddenColumns > 0 {
		notes = append(notes, fmt.Sprintf("No room for %s.", countOf(int64(hiddenColumns), "more column")))
	}
	if t.fold.order.isPartial {
		notes = append(notes, "To see the rows in order, select all that ORDER BY names.")
	}
	if t.fold.unmatched > 0 {
		retractions := countOf(int64(t.fold.unmatched), "retraction")
		notes = append(notes, retractions+" matched no row. --changelog shows the changes.")
	}
	return notes
}

// printWhole prints all the rows that are kept, as those of any result are printed.
func (t *liveTable) printWhole(out *bufio.Writer, awaitsUpdate bool) {
	rows, total := t.fold.view(t.fold.kept+1, awaitsUpdate)
	p := &tablePrinter{out: out, grid: t.grid}
	p.printTexts(rows)
	p.finish()
	for _, note := range t.notes(len(rows), total, 0) {
		writeLine(out, note)
	}
}
