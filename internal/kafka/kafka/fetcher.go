package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// The broker answers as soon as it has a record, so the long poll adds no delay.
	longPoll = 2 * time.Second
	// A fetcher that has nothing to read waits on until a multiple of quietBeat, so that idle streams wake the process together.
	quietBeat    = 3 * surveyInterval
	fetchTimeout = 2 * (longPoll + quietBeat)
	// maxReports is one each for a first good reply, a partition's failure, and the end.
	maxReports = 3
)

// report is a fetcher's word to its round. The zero value says that the broker has answered for all its partitions.
type report struct {
	failure  error
	finished bool
}

// fetcher reads the partitions that one broker leads.
type fetcher struct {
	*Consumer
	client *client
	leader int32
	own    []*position
	// usableBytes is how large a reply can be and still be decoded whole, going by the last one.
	usableBytes int32
	// lastCount is the number of records in that reply, and isQuiet means that there were none to be had.
	lastCount int
	isQuiet   bool
	// handingOver means that it waits for the reader.
	handingOver atomic.Bool
}

func (f *fetcher) run(ctx context.Context, reports chan<- report) {
	last := report{finished: true}
	defer func() {
		if cause := recover(); cause != nil {
			last.failure = engine.Errorf(engine.Internal, "Reading from %s failed with a panic: %v", f.cluster, cause)
		}
		reports <- last
	}()
	if f.leader < 0 {
		last.failure = fmt.Errorf("%s has no leader", f.own[0].Partition)
		return
	}
	f.cluster.Memory.fetchers.Add(1)
	defer f.cluster.Memory.fetchers.Add(-1)
	for first, troubled := true, false; len(f.own) > 0; first = false {
		var trouble error
		if trouble, last.failure = f.fetch(ctx); last.failure != nil {
			return
		} else if !troubled && (first || trouble != nil) {
			troubled = trouble != nil
			reports <- report{failure: trouble}
		}
	}
}

// reorder puts first the partitions that have records and got none, and otherwise gives each a turn at the front.
// The broker fills its reply in the order asked.
func (f *fetcher) reorder(reached Offsets) {
	var passedOver, others []*position
	for i := range f.own {
		p := f.own[(i+1)%len(f.own)]
		switch _, moved := reached[p.Partition]; {
		case p.done():
		case !moved && p.isBehind():
			passedOver = append(passedOver, p)
		default:
			others = append(others, p)
		}
	}
	f.own = slices.Concat(passedOver, others)
}

// fetch returns as trouble the error of a partition, which it drops so that the others go on.
func (f *fetcher) fetch(ctx context.Context) (trouble, _ error) {
	request := f.request()
	reply, err := f.ask(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("broker %d, which leads %s: %w", f.leader, f.own[0].Partition, err)
	}
	batch, served := Batch{Reached: Offsets{}}, map[Partition]bool{}
	// Growing the list would take longer than filling it.
	d := decoder{room: f.cluster.Memory.decodedBytes(), records: make([]Record, 0, f.lastCount)}
	for _, topic := range reply.Topics {
		for _, answer := range topic.Partitions {
			p := f.positions[Partition{topic.Topic, answer.Partition}]
			next, err := p.next.Load(), partitionError(p, answer.ErrorCode)
			if served[p.Partition] = len(answer.RecordBatches) > 0; err == nil {
				p.latest.Store(answer.LastStableOffset)
				next, err = d.read(&answer, p)
			}
			if err != nil {
				trouble, f.own = err, slices.DeleteFunc(f.own, func(other *position) bool { return other == p })
			}
			if next > p.next.Load() {
				batch.Reached[p.Partition] = next
			}
		}
	}
	if batch.Records = d.records; reply.ThrottleMillis == 0 && trouble == nil {
		f.skipCompactedTails(ctx, batch.Reached, served)
	}
	f.usableBytes, f.lastCount = d.usableBytes(request.MaxBytes), len(d.records)
	f.isQuiet = len(batch.Reached) == 0 && !slices.ContainsFunc(f.own, (*position).isBehind)
	defer f.reorder(batch.Reached)
	return trouble, f.handOver(ctx, batch)
}

// ask names the topics by id where it can, so that one which is made again between two fetches cannot answer in place of the old one.
func (f *fetcher) ask(ctx context.Context, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	names := map[topicID]string{}
	for _, topic := range request.Topics {
		names[topic.TopicID] = topic.Topic
	}
	if _, lacksID := names[topicID{}]; !lacksID {
		if err := f.client.prefer(ctx, f.leader, request, fetchByID); err != nil {
			return nil, err
		}
	}
	reply, err := ask[*kmsg.FetchResponse](ctx, f.client, fetchTimeout, f.leader, request)
	if err != nil {
		return nil, err
	}
	for i, topic := range reply.Topics {
		reply.Topics[i].Topic = cmp.Or(topic.Topic, names[topic.TopicID])
	}
	return reply, codeError(reply.ErrorCode)
}

// handOver moves the positions only then, so that a reply that was not taken is fetched again.
func (f *fetcher) handOver(ctx context.Context, batch Batch) error {
	if len(batch.Reached) > 0 {
		f.measureLag()
		f.handingOver.Store(true)
		defer f.handingOver.Store(false)
		select {
		case f.batches <- batch:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for partition, next := range batch.Reached {
		f.positions[partition].next.Store(next)
		f.positions[partition].gap = gap{}
	}
	f.measureLag()
	return nil
}

func (f *fetcher) request() *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	wait := longPoll
	if f.isQuiet {
		wait += untilBeat(time.Now().Add(wait), quietBeat)
	}
	request.IsolationLevel, request.MaxWaitMillis = readCommitted, int32(wait.Milliseconds())
	request.MinBytes, request.MaxBytes = 1, min(f.cluster.Memory.fetchBytes(), cmp.Or(f.usableBytes, maxFetchBytes))
	for _, p := range f.own {
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.Index, p.next.Load(), min(request.MaxBytes, maxPartitionBytes)
		if len(request.Topics) == 0 || request.Topics[len(request.Topics)-1].Topic != p.Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.Topic, TopicID: p.topicID})
		}
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, wanted)
	}
	return request
}

// partitionError returns an *engine.Error for what a retry cannot mend.
func partitionError(p *position, errorCode int16) error {
	switch code := kafkago.Error(errorCode); {
	case code == 0:
		return nil
	case code == kafkago.OffsetOutOfRange:
		return engine.Errorf(engine.Data, "Topic %q partition %d no longer has offset %d: its records were deleted before they were read",
			p.Topic, p.Index, p.next.Load())
	case code.Temporary() || code == kafkago.TopicAuthorizationFailed || code == kafkago.ReplicaNotAvailable:
		return fmt.Errorf("%s: %w", p.Partition, code)
	default:
		return engine.Errorf(engine.Unavailable, "Cannot read %s: %w", p.Partition, code)
	}
}
