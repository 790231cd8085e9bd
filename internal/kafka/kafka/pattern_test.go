package kafka

import (
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTopicThatABrokerOnlyForgotKeepsItsPosition(t *testing.T) {
	p := &position{Partition: Partition{"t", 0}, topicID: topicID{1}}
	c := &Consumer{
		cluster:   Cluster{OutageTimeout: time.Hour},
		wanted:    Range{Selection: Selection{Pattern: regexp.MustCompile("t")}},
		log:       func(string) {},
		lag:       new(atomic.Int64),
		positions: map[Partition]*position{p.Partition: p},
		vanished:  map[Partition]vanishedPosition{},
	}
	c.followPattern(layout{})
	testkit.Equal(t, len(c.positions), 0)
	c.followPattern(layout{p.Partition: {topicID: p.topicID}})
	testkit.Equal(t, c.positions[p.Partition] == p, true)
}
