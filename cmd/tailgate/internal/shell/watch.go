package shell

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/thrift"
)

const (
	// watchDelay spares a quick statement the second connection and the status line.
	watchDelay    = 500 * time.Millisecond
	watchInterval = 250 * time.Millisecond
)

// watcher shows a statement's log and progress as they come. It has a connection of its own,
// because on a quiet topic a fetch holds the shell's connection for as long as no row comes.
type watcher struct {
	screen    *screen
	operation *thrift.Operation
	// stopWaiting is nil until start is called.
	stopWaiting context.CancelFunc
	running     sync.WaitGroup
	// failed means that the second connection could not be made or was lost, so the log must be read on the first.
	failed atomic.Bool
}

// start begins to watch after watchDelay. It does nothing the second time.
func (w *watcher) start(ctx context.Context) {
	if w.stopWaiting != nil {
		return
	}
	waits, stopWaiting := context.WithCancel(ctx)
	w.stopWaiting = stopWaiting
	w.running.Go(func() {
		_ = w.watch(ctx, waits) // The statement's own calls report a server that is lost.
		w.failed.Store(true)
	})
}

// stop waits for the watcher, and takes the status line away.
func (w *watcher) stop() {
	if w.stopWaiting != nil {
		w.stopWaiting()
	}
	w.running.Wait()
	w.screen.endStatus()
}

// watch polls until waits ends. Only ctx cuts a call short, since its reply may have lines that the log gives once.
func (w *watcher) watch(ctx, waits context.Context) error {
	if err := await.Sleep(waits, watchDelay); err != nil {
		return err
	}
	observer, err := w.operation.Observe(waits)
	if err != nil {
		return err
	}
	defer func() { _ = observer.Close(ctx) }()
	var progress thrift.Progress
	for {
		lines, err := observer.Log(ctx)
		if err != nil {
			return err
		}
		w.screen.noteLog(lines)
		if w.screen.hasStatusLine() {
			latest, isNew, err := observer.Progress(ctx)
			if err != nil {
				return err
			}
			if isNew {
				progress = latest
			}
			w.screen.showStatus(progress)
		}
		if err := await.Sleep(waits, watchInterval); err != nil {
			return err
		}
	}
}
