package wire

import (
	"bufio"
	"errors"
	"os"
	"sync"
	"time"
)

// watchDelay is how long a call may go unwatched. Most end sooner, and never pay for a goroutine.
const watchDelay = 20 * time.Millisecond

// peerWatch notices a client that hangs up during a call. Its timer starts a goroutine that reads ahead on the socket.
// The timer is left running when a call ends, since starting one for each call would wake another thread each time.
type peerWatch struct {
	mu      sync.Mutex
	timer   *time.Timer
	isArmed bool
	// onHangUp belongs to the call in progress, and is nil between calls.
	onHangUp func()
	// finished is closed when the watching goroutine ends. It is nil unless the socket is being watched.
	finished chan struct{}
}

// WatchPeer calls onHangUp if the client hangs up before stop is called.
// Nothing else may read the connection in between. stop waits for the watcher.
func (c *ServerConn) WatchPeer(onHangUp func()) (stop func()) {
	w := &c.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		w.timer = time.AfterFunc(watchDelay, c.watchSocket)
	} else if !w.isArmed {
		w.timer.Reset(watchDelay)
	}
	w.isArmed = true
	w.onHangUp = onHangUp
	return c.stopWatching
}

// watchSocket runs when the timer fires. It waits for the socket to fail, or for stopWatching to interrupt it.
func (c *ServerConn) watchSocket() {
	w := &c.watch
	w.mu.Lock()
	w.isArmed = false
	onHangUp := w.onHangUp
	if onHangUp == nil {
		w.mu.Unlock()
		return
	}
	finished := make(chan struct{})
	w.finished = finished
	w.mu.Unlock()
	defer close(finished)

	// Peeking leaves what the client sends meanwhile for the next call.
	reader := c.transport.reader
	var err error
	for err == nil {
		_, err = reader.Peek(reader.Buffered() + 1)
	}
	wasStopped := errors.Is(err, os.ErrDeadlineExceeded)
	if !wasStopped && !errors.Is(err, bufio.ErrBufferFull) {
		onHangUp()
	}
}

func (c *ServerConn) stopWatching() {
	w := &c.watch
	w.mu.Lock()
	finished := w.finished
	w.finished = nil
	w.onHangUp = nil
	w.mu.Unlock()
	if finished != nil {
		_ = c.transport.conn.SetReadDeadline(time.Unix(1, 0)) // A deadline in the past interrupts the read.
		<-finished
		_ = c.transport.conn.SetReadDeadline(time.Time{})
	}
}
