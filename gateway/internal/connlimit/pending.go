package connlimit

import (
	"cmp"
	"fmt"
	"time"
)

const (
	// grace is how long a connection is safe from newcomers. It is enough for a real client to send its login.
	grace = 2 * time.Second
	// evictionRetry is how often a full listener looks for a connection whose grace has ended.
	evictionRetry = 50 * time.Millisecond
	// bytesPerPlace makes the limit on pending connections a bound on their memory too.
	bytesPerPlace = 64 << 10
)

func (c *Conn) places() int { return 1 + c.bytesRead/bytesPerPlace }

// tryAdmit makes a new connection pending, unless no place is free and nobody has to make way yet.
func (l *Listener) tryAdmit(c *Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.pendingPlaces.all >= l.limits().Pending {
		victim := l.firstToMakeWay()
		if victim == nil || time.Since(victim.pendingSince) < grace {
			return false
		}
		l.evict(victim)
	}
	l.addPending(c)
	return true
}

// charge counts bytes that a connection has sent before its login. They are in memory already, so there is no grace.
func (l *Listener) charge(c *Conn, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.inPending == nil {
		return
	}
	before := c.places()
	c.bytesRead += bytes
	if c.places() == before {
		return
	}
	l.pendingPlaces.add(c.address, c.places()-before)
	// One that is alone may go on, so that a small limit does not refuse every large login.
	for l.pendingPlaces.all > l.limits().Pending && l.pending.Len() > 1 && c.inPending != nil {
		l.evict(cmp.Or(l.firstToMakeWay(), c))
	}
}

// The methods below need l.mu.

// firstToMakeWay returns the largest, and of those the oldest, connection of the address that takes the most places.
// So a flood from one address displaces only itself. It returns nil if all are being checked.
func (l *Listener) firstToMakeWay() (victim *Conn) {
	mostPlaces := 0
	for entry := l.pending.Front(); entry != nil; entry = entry.Next() {
		c := entry.Value.(*Conn)
		if c.isBeingChecked {
			continue
		}
		ofAddress := l.pendingPlaces.byAddress[c.address]
		if ofAddress > mostPlaces || ofAddress == mostPlaces && c.places() > victim.places() {
			victim = c
			mostPlaces = ofAddress
		}
	}
	return victim
}

func (l *Listener) evict(c *Conn) {
	l.closeFor(c, &Error{TooManyPending, fmt.Sprintf(
		"the client had not logged in, and made way for another: limits.pending_logins is %d", l.limits().Pending)})
}

// closeFor ends a pending connection. Its owner finds that out from its next read, and calls Close as ever.
func (l *Listener) closeFor(c *Conn, cause *Error) {
	l.removePending(c)
	l.refused[cause.Reason]++
	c.closedFor = cause
	c.isClosed = true
	_ = c.Conn.Close()
}

func (l *Listener) addPending(c *Conn) {
	c.inPending = l.pending.PushBack(c)
	c.pendingSince = time.Now()
	c.bytesRead = 0
	l.pendingPlaces.add(c.address, c.places())
	l.startDeadline(c)
}

func (l *Listener) removePending(c *Conn) {
	if c.inPending == nil {
		return
	}
	l.pending.Remove(c.inPending)
	c.inPending = nil
	l.pendingPlaces.add(c.address, -c.places())
	c.stopDeadline()
	select {
	case l.placeFreed <- struct{}{}:
	default:
	}
}

// startDeadline gives a pending connection the whole of the login timeout.
func (l *Listener) startDeadline(c *Conn) {
	c.stopDeadline()
	timeout := l.limits().LoginTimeout
	if timeout == 0 {
		return
	}
	var deadline *time.Timer
	deadline = time.AfterFunc(timeout, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if c.deadline == deadline && !c.isBeingChecked {
			l.closeFor(c, &Error{TooSlow, fmt.Sprintf(
				"the client did not log in within limits.login_timeout, which is %s", timeout)})
		}
	})
	c.deadline = deadline
}

func (c *Conn) stopDeadline() {
	if c.deadline != nil {
		c.deadline.Stop()
		c.deadline = nil
	}
}
