package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// wholeTopic is the topic "t" as it stands.
var wholeTopic = Range{Selection: Selection{Topics: []string{"t"}}, End: Point{Mode: Latest}}

// clusterAt returns a cluster that is reached through the fake's first broker.
func clusterAt(fake *kafkatest.Cluster) Cluster {
	return Cluster{Brokers: []string{fake.Broker}, Memory: &Memory{Limit: 128 << 20}, OutageTimeout: time.Minute}
}

// startReading returns a consumer that is closed with the test, and its log.
func startReading(t *testing.T, cluster Cluster, wanted Range) (*Consumer, *testkit.Output) {
	t.Helper()
	extent, err := cluster.Locate(t.Context(), wanted)
	testkit.Must(t, err)
	log := new(testkit.Output)
	consumer := extent.Consume(t.Context(), func(line string) { _, _ = fmt.Fprintln(log, line) }, new(atomic.Int64))
	t.Cleanup(consumer.Close)
	return consumer, log
}

// drain returns the offsets of the records that a consumer still gives, and its error unless that is io.EOF.
func drain(t *testing.T, consumer *Consumer) (offsets []int64, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		batch, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return offsets, nil
		}
		if err != nil {
			return offsets, err
		}
		for _, record := range batch.Records {
			offsets = append(offsets, record.Offset)
		}
	}
}

// expectOffsets reads a range of one partition, which must give each offset from first up to end once.
func expectOffsets(t *testing.T, cluster Cluster, wanted Range, first, end int64) {
	t.Helper()
	consumer, _ := startReading(t, cluster, wanted)
	offsets, err := drain(t, consumer)
	testkit.Must(t, err)
	testkit.Equal(t, int64(len(offsets)), end-first)
	for i, offset := range offsets {
		testkit.Equal(t, offset, first+int64(i))
	}
}

// insert writes records to the topic "t" as a statement does.
func insert(t *testing.T, cluster Cluster, records ...Record) error {
	t.Helper()
	writer, err := cluster.OpenWriter(t.Context(), "t")
	testkit.Must(t, err)
	defer writer.Close()
	return writer.Write(t.Context(), records)
}
