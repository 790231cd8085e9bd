package session

import (
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// takeoverTime is how long an operation outlives its last reader, for another connection to go on with it.
const takeoverTime = 400 * time.Millisecond

var errDisconnected = engine.Errorf(engine.Cancelled, "The query was cancelled because its client disconnected")

// addReader notes that the client wants the operation's work to go on.
func (o *Operation) addReader(client *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.readers[client]; !known && client.isVisit() {
		client.visited = append(client.visited, o)
	}
	o.readers[client] = struct{}{}
}

func (o *Operation) replaceReader(old, with *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.readers, old)
	o.readers[with] = struct{}{}
}

// removeReaders stops the work after takeoverTime if those were the last readers, and no other has come by then.
func (o *Operation) removeReaders(gone ...*Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.readers)
	for _, client := range gone {
		delete(o.readers, client)
	}
	if len(o.readers) < before && o.isAbandoned() {
		time.AfterFunc(takeoverTime, o.stopIfAbandoned)
	}
}

func (o *Operation) stopIfAbandoned() {
	o.mu.Lock()
	isAbandoned := o.isAbandoned()
	o.mu.Unlock()
	if isAbandoned {
		o.stop(errDisconnected)
	}
}

// isAbandoned reports whether work goes on that nobody reads. A complete result stays, since it costs no work.
// It needs o.mu.
func (o *Operation) isAbandoned() bool { return len(o.readers) == 0 && o.ctx.Err() == nil }
