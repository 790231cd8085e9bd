package connlimit

import (
	"container/list"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// Error says which limit has refused or closed a connection.
type Error struct {
	Reason  Reason
	message string
}

func (e *Error) Error() string { return e.message }

// Conn is a connection that counts under its listener's limits until it is closed.
// Its methods may be called at the same time.
type Conn struct {
	net.Conn
	listener *Listener
	address  string
	// isLoggedIn changes only under listener.mu. Read looks at it without the lock.
	isLoggedIn atomic.Bool

	// The rest is guarded by listener.mu.

	// inPending is its entry in listener.pending, or nil. The next four fields hold only while there is one.
	inPending    *list.Element
	pendingSince time.Time
	bytesRead    int
	// isBeingChecked means that the client waits for the server, and not the server for the client.
	isBeingChecked bool
	deadline       *time.Timer
	// closedFor is set if a limit has closed the connection.
	closedFor *Error
	isClosed  bool
}

// Read charges a pending connection for the bytes that arrive, since the server keeps them until the login is whole.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.isLoggedIn.Load() {
		c.listener.charge(c, n)
	}
	return n, err
}

// Checking says that the client has sent its credentials. Until done is called the connection is neither timed out
// nor made to give way, since a slow directory or password hash is not the client's fault.
// If it is still pending then, its time starts again.
func (c *Conn) Checking() (done func()) {
	if c.isLoggedIn.Load() {
		return func() {}
	}
	c.setBeingChecked(true)
	return func() { c.setBeingChecked(false) }
}

func (c *Conn) setBeingChecked(isBeingChecked bool) {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	c.isBeingChecked = isBeingChecked
	if !isBeingChecked && c.inPending != nil {
		l.startDeadline(c)
	}
}

// LogIn counts the connection among those that have logged in, or returns an *Error if there is no room for it.
// It does nothing for one that has logged in already.
func (c *Conn) LogIn() error {
	if c.isLoggedIn.Load() {
		return nil
	}
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.isClosed {
		return net.ErrClosed
	}
	if refusal := l.checkRoom(c.address); refusal != nil {
		l.refused[refusal.Reason]++
		return refusal
	}
	l.release(c)
	l.loggedIn.add(c.address, 1)
	c.isLoggedIn.Store(true)
	return nil
}

// LogOut makes the connection pending again.
func (c *Conn) LogOut() {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.isLoggedIn.Load() {
		l.release(c)
		l.addPending(c)
	}
}

// ClosedFor returns the *Error of the limit that has closed the connection, or nil.
func (c *Conn) ClosedFor() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.closedFor == nil {
		return nil
	}
	return c.closedFor
}

// Close frees the connection's place, and closes it.
func (c *Conn) Close() error {
	c.listener.mu.Lock()
	c.listener.release(c)
	c.isClosed = true
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// checkRoom returns nil if one more connection from the address may log in. It needs l.mu.
func (l *Listener) checkRoom(address string) *Error {
	limits := l.limits()
	if limits.PerAddress > 0 && l.loggedIn.byAddress[address] >= limits.PerAddress {
		return &Error{TooManyForAddress, fmt.Sprintf("Too many connections from %s: limits.connections_per_address "+
			"is %d. Close one, or try again later", address, limits.PerAddress)}
	}
	if limits.Connections > 0 && l.loggedIn.all >= limits.Connections {
		return &Error{TooMany, fmt.Sprintf("The server has too many connections: limits.connections is %d. "+
			"Try again later", limits.Connections)}
	}
	return nil
}

// release frees whichever place a connection has. It needs l.mu.
func (l *Listener) release(c *Conn) {
	if c.isLoggedIn.Swap(false) {
		l.loggedIn.add(c.address, -1)
	}
	l.removePending(c)
}
