// Package admission hands out counted resources, such as places for queries. A holder gets all that it needs
// in one step, or holds nothing and waits, so no two can wait for each other.
//
// Start with [Controller.Reserve]. queue.go has the order in which those who wait are served.
package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// Resource is something counted: a setting's limit, for the whole server or for one user.
type Resource struct {
	Setting, User string
	// Scope tells apart resources of the same name, and is not shown.
	Scope string
}

// Need is some units of a resource, of which there are Limit in all.
type Need struct {
	Resource
	Units, Limit int64
}

func (n Need) String() string {
	if n.User != "" {
		return fmt.Sprintf("%s, which is %d, for the user %s", n.Setting, n.Limit, n.User)
	}
	return fmt.Sprintf("%s, which is %d", n.Setting, n.Limit)
}

// Request asks for resources under an ID.
type Request struct {
	ID, User string
	Needs    []Need
	// Renew gives the needs under the present limits. It may be nil, and must not call the Controller.
	Renew func() []Need
	// Bytes is the memory that it holds while it waits. Each 64 KiB takes a further place in the queue.
	Bytes int
	// Waiting is told the place in line when the wait begins, and when that has changed.
	Waiting func(place int, short Need)
}

// Controller keeps the counts and the queue. Users take turns, and each user's requests go in their order,
// except that one that waits holds up only those that need what it is short of.
type Controller struct {
	mu           sync.Mutex
	queueLength  int
	queueTimeout time.Duration
	used         map[Resource]int64
	// grants has what each ID holds.
	grants map[string][]Need
	// lines has the users who wait, the one whose turn is next first.
	lines []*line
	// waiting counts their requests, and places what those take of the queue.
	waiting, places int
}

// New returns a controller whose queue has the given length. A zero timeout is none.
func New(queueLength int, queueTimeout time.Duration) *Controller {
	return &Controller{
		queueLength:  queueLength,
		queueTimeout: queueTimeout,
		used:         map[Resource]int64{},
		grants:       map[string][]Need{},
	}
}

// Reconfigure renews the needs of those who wait.
// The queue's length and timeout hold for the requests that come after it.
func (c *Controller) Reconfigure(length int, timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queueLength = length
	c.queueTimeout = timeout
	for w := range c.inOrder() {
		if w.Renew != nil {
			w.Needs = summed(w.Renew())
		}
	}
	c.dispatch()
}

// Used returns how much of a resource is held.
func (c *Controller) Used(resource Resource) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used[resource]
}

// Waiting returns how many requests wait.
func (c *Controller) Waiting() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting
}

// Take is Reserve for a request that does not wait.
func (c *Controller) Take(id string, needs []Need) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.take(id, needs)
}

func (c *Controller) take(id string, needs []Need) error {
	if short := c.shortOf(needs, nil); len(short) > 0 {
		return engine.Errorf(engine.Exhausted, "The limit has been reached: %s", short[0])
	}
	c.grant(id, needs)
	return nil
}

// Exchange gives an ID these resources in place of those that it holds, if it holds any.
// It never waits, and after an error nothing has changed.
func (c *Controller) Exchange(id string, needs []Need) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.takeBack(id)
	if held == nil {
		return nil
	}
	if err := c.take(id, needs); err != nil {
		c.grant(id, held)
		return err
	}
	c.dispatch()
	return nil
}

// Raise lets an ID hold as much of these resources as needs says, beside the others that it holds.
// It never waits. It changes nothing and reports false if they do not fit, or if a waiter needs one of them.
func (c *Controller) Raise(id string, needs []Need) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isRaised := func(other Need) bool {
		return slices.ContainsFunc(needs, func(need Need) bool { return need.Resource == other.Resource })
	}
	for w := range c.inOrder() {
		if slices.ContainsFunc(w.Needs, isRaised) {
			return false
		}
	}
	held := c.takeBack(id)
	fits := c.fits(needs)
	if fits {
		held = append(slices.DeleteFunc(held, isRaised), needs...)
	}
	c.grant(id, held)
	return fits
}

// WouldOvertake reports whether an Exchange would take the last of something from a waiter
// who could run if the ID let go instead.
func (c *Controller) WouldOvertake(id string, needs []Need) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.takeBack(id)
	defer c.grant(id, held)
	for w := range c.inOrder() {
		both := summed(slices.Concat(w.Needs, needs))
		if c.fits(w.Needs) && !c.fits(both) {
			return true
		}
	}
	return false
}

// Release gives back whatever an ID holds.
func (c *Controller) Release(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.takeBack(id)
	if len(held) > 0 {
		c.dispatch()
	}
}

// Reserve waits until the request has all its resources. After an error it has none.
// The ID must hold nothing, since it would then wait for more while holding some.
func (c *Controller) Reserve(ctx context.Context, request Request) error {
	request.Needs = summed(request.Needs)
	w, mustWait, err := c.enter(request)
	if !mustWait {
		return err
	}
	var timeout <-chan time.Time
	if w.timeout > 0 {
		timeout = time.After(w.timeout)
	}
	reportedPlace := 0
	for {
		place, short := c.placeOf(w)
		if place != reportedPlace && place > 0 {
			request.Waiting(place, short)
			reportedPlace = place
		}
		select {
		case err := <-w.answer:
			return err
		case <-time.After(time.Second):
			continue
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-timeout:
			err = engine.Errorf(engine.Exhausted,
				"The statement was not run: it waited for limits.queue_timeout, which is %s, at the limit %s",
				w.timeout, short)
		}
		c.giveUp(w)
		return err
	}
}

// summed joins the needs for one resource, which different layers may have added.
func summed(needs []Need) (sums []Need) {
	for _, need := range needs {
		if i := slices.IndexFunc(sums, func(sum Need) bool { return sum.Resource == need.Resource }); i >= 0 {
			sums[i].Units += need.Units
		} else {
			sums = append(sums, need)
		}
	}
	return sums
}

func (c *Controller) grant(id string, needs []Need) {
	for _, need := range needs {
		c.used[need.Resource] += need.Units
	}
	if len(needs) > 0 {
		c.grants[id] = needs
	}
}

// takeBack frees what an ID holds, and returns it.
func (c *Controller) takeBack(id string) []Need {
	held := c.grants[id]
	delete(c.grants, id)
	for _, need := range held {
		c.used[need.Resource] -= need.Units
		if c.used[need.Resource] == 0 {
			delete(c.used, need.Resource)
		}
	}
	return held
}

func (c *Controller) fits(needs []Need) bool { return len(c.shortOf(needs, nil)) == 0 }

// shortOf returns the needs that cannot be met now.
// Those for an awaited resource cannot, since a request that is ahead in line waits for it.
func (c *Controller) shortOf(needs []Need, awaited map[Resource]bool) (short []Need) {
	for _, need := range needs {
		if awaited[need.Resource] || c.used[need.Resource]+need.Units > need.Limit {
			short = append(short, need)
		}
	}
	return short
}
