package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	firstRetryPause = 50 * time.Millisecond
	maxRetryPause   = 2 * time.Second
	// reminderInterval is how often the user is told of an outage that goes on.
	reminderInterval = 30 * time.Second
	// missingTopicTimeout is how long a running read waits for its topic, which a broker that has just started may
	// not know yet.
	missingTopicTimeout = 15 * time.Second
)

// Outage paces the retries of a running read, and tells its user what it waits for. One goroutine uses it.
type Outage struct {
	// What is the server that the read needs.
	What    fmt.Stringer
	Timeout time.Duration
	Log     func(line string)

	// since is zero while there is no outage.
	since    time.Time
	loggedAt time.Time
	pause    time.Duration
}

// Wait is called after a failure. It returns nil when it is time to try again, and otherwise the error that ends the
// read. An *engine.Error ends it at once.
func (o *Outage) Wait(ctx context.Context, cause error) error {
	switch {
	case isFinal(cause):
		return cause
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case o.since.IsZero():
		o.since = time.Now()
		o.loggedAt = time.Time{}
		o.pause = firstRetryPause
	case time.Since(o.since) > o.Timeout:
		return engine.Errorf(engine.Unavailable, "Gave up on %s after %s, which is the cluster's outage_timeout: %w",
			o.What, o.Timeout, cause)
	}
	if time.Since(o.loggedAt) > reminderInterval {
		o.loggedAt = time.Now()
		o.Log(fmt.Sprintf("Waiting for %s: %v", o.What, cause))
	}
	pause := o.pause
	o.pause = min(2*pause, maxRetryPause)
	return await.Sleep(ctx, pause)
}

// End is called after a success. If there was an outage, it tells the user that it is over.
func (o *Outage) End() {
	if o.since.IsZero() {
		return
	}
	o.Log(fmt.Sprintf("%s answers again, after %s.", o.What, time.Since(o.since).Round(time.Millisecond)))
	o.since = time.Time{}
}

// brokerOutage is an Outage that also knows which of the brokers' errors are final.
type brokerOutage struct {
	Outage
	cluster Cluster
	// missingSince is when the brokers began to say that a topic does not exist, or zero.
	missingSince time.Time
}

func newBrokerOutage(cluster Cluster, log func(string)) *brokerOutage {
	return &brokerOutage{Outage: Outage{What: cluster, Timeout: cluster.OutageTimeout, Log: log}, cluster: cluster}
}

// wait is Wait, but gives up at once on refused credentials, and sooner on a topic that stays missing.
func (o *brokerOutage) wait(ctx context.Context, cause error) error {
	if denied := o.cluster.accessDenied(cause); denied != nil {
		return denied
	}
	topic, isMissing := unknownTopic(cause)
	switch {
	case !isMissing:
		o.missingSince = time.Time{}
	case o.missingSince.IsZero() || o.since.IsZero():
		o.missingSince = time.Now()
	case time.Since(o.missingSince) > missingTopicTimeout:
		return o.cluster.MissingTopic(topic)
	}
	return o.Wait(ctx, cause)
}
