package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	firstRetry, maxRetry = 50 * time.Millisecond, 2 * time.Second
	reminderInterval     = 30 * time.Second
	// A broker that has just started may not know a topic yet.
	missingTopicPatience = 15 * time.Second
)

// Outage paces the retries of a running read, and tells its user what it waits for. One goroutine uses it.
type Outage struct {
	What    fmt.Stringer
	Timeout time.Duration
	Log     func(line string)

	since, loggedAt time.Time
	pause           time.Duration
}

// Wait returns nil when it is time to try again, and otherwise the error that ends the read.
func (o *Outage) Wait(ctx context.Context, cause error) error {
	if _, final := errors.AsType[*engine.Error](cause); final {
		return cause
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if o.since.IsZero() {
		o.since, o.loggedAt, o.pause = time.Now(), time.Time{}, firstRetry
	} else if time.Since(o.since) > o.Timeout {
		return engine.Errorf(engine.Unavailable, "Gave up on %s after %s, which is the cluster's outage_timeout: %w", o.What, o.Timeout, cause)
	}
	if time.Since(o.loggedAt) > reminderInterval {
		o.loggedAt = time.Now()
		o.Log(fmt.Sprintf("Waiting for %s: %v", o.What, cause))
	}
	pause := o.pause
	o.pause = min(2*pause, maxRetry)
	return await.Sleep(ctx, pause)
}

// End follows a success.
func (o *Outage) End() {
	if !o.since.IsZero() {
		o.Log(fmt.Sprintf("%s answers again, after %s.", o.What, time.Since(o.since).Round(time.Millisecond)))
		o.since = time.Time{}
	}
}

// brokerOutage also knows which of the brokers' errors are final.
type brokerOutage struct {
	Outage
	cluster      Cluster
	missingSince time.Time
}

func newBrokerOutage(cluster Cluster, log func(string)) *brokerOutage {
	return &brokerOutage{Outage: Outage{What: cluster, Timeout: cluster.OutageTimeout, Log: log}, cluster: cluster}
}

func (o *brokerOutage) wait(ctx context.Context, cause error) error {
	unknown, isAboutTopic := errors.AsType[topicError](cause)
	switch {
	case o.cluster.refusal(cause) != nil:
		return o.cluster.refusal(cause)
	case !isAboutTopic || unknown.code != kafkago.UnknownTopicOrPartition:
		o.missingSince = time.Time{}
	case o.missingSince.IsZero() || o.since.IsZero():
		o.missingSince = time.Now()
	case time.Since(o.missingSince) > missingTopicPatience:
		return o.cluster.MissingTopic(unknown.topic)
	}
	return o.Wait(ctx, cause)
}
