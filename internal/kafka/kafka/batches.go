package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"
	"unsafe"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
)

// Record is one message.
type Record struct {
	Partition
	Offset int64
	// Time is before 1970 when the record has none.
	Time            time.Time
	StampedByBroker bool
	LeaderEpoch     int32
	// Key and Value are nil when absent, which differs from empty.
	Key, Value []byte
	Headers    []kmsg.Header
}

const (
	// Every batch, of any version, starts with its offset and its length, and has its version at the same place.
	lengthEnd, magicAt, checksummedFrom = 12, 16, 21

	codecBits, logAppendTimeBit, transactionalBit, controlBit = 0x07, 0x08, 0x10, 0x20

	maxBatchBytes = 256 << 20
	// usualGrowth is how many times its own size a batch is expected to take once it is decoded.
	usualGrowth = 4
	// A small record takes far more room for these than for its bytes.
	recordSize, headerSize = int(unsafe.Sizeof(Record{})), int(unsafe.Sizeof(kmsg.Header{}))
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// decoder gathers the records of one reply that a read_committed consumer sees.
type decoder struct {
	records []Record
	// room is the memory that is left for them, and taken how much of the reply they came from.
	room, taken int
}

// usableBytes is what to ask for next, so that little is fetched only to be dropped.
func (d *decoder) usableBytes(asked int32) int32 {
	if d.room > 0 {
		return min(2*asked, maxFetchBytes)
	}
	return int32(min(max(d.taken, minFetchBytes), maxFetchBytes))
}

// read returns the offset to fetch next, also with an error.
func (d *decoder) read(answer *kmsg.FetchResponseTopicPartition, p *position) (next int64, err error) {
	next = p.next.Load()
	aborted := newAbortedProducers(answer.AbortedTransactions)
	// The broker may cut the last batch short.
	for raw := answer.RecordBatches; len(raw) > magicAt && next < p.end && d.room > 0; {
		size := lengthEnd + int64(binary.BigEndian.Uint32(raw[lengthEnd-4:]))
		if size > int64(len(raw)) {
			break
		}
		var after int64
		before := len(d.records)
		if raw[magicAt] < 2 {
			after, err = d.readOldMessage(raw[:size], p.Partition)
		} else {
			after, err = d.readBatch(raw[:size], p.Partition, aborted)
		}
		if err != nil {
			d.records = d.records[:before]
			return next, engine.Errorf(engine.Data, "The records of %s from offset %d cannot be read: %w", p.Partition, next, err)
		}
		// A batch comes whole, even when the fetch starts inside it.
		wanted := slices.DeleteFunc(d.records[before:], func(r Record) bool { return r.Offset < next || r.Offset >= p.end })
		d.records, next, raw = d.records[:before+len(wanted)], max(next, after), raw[size:]
		d.taken += int(size)
	}
	return next, nil
}

// readBatch returns the offset after the batch, which compaction may have left with fewer records, or none.
func (d *decoder) readBatch(raw []byte, partition Partition, aborted *abortedProducers) (int64, error) {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil {
		return 0, err
	} else if crc32.Checksum(raw[checksummedFrom:], castagnoli) != uint32(batch.CRC) {
		return 0, errors.New("their checksum is wrong")
	}
	after := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	if !aborted.admit(&batch, after) || batch.NumRecords == 0 {
		return after, nil
	}
	body, err := decompress(batch.Records, compress.Compression(batch.Attributes&codecBits))
	if err != nil {
		return 0, err
	}
	if d.room -= len(body); batch.Attributes&codecBits != 0 {
		d.room -= cap(body) - len(body)
	}
	for range batch.NumRecords {
		length, prefix := binary.Varint(body)
		if prefix <= 0 || length < 0 || length > int64(len(body)-prefix) {
			return 0, io.ErrUnexpectedEOF
		}
		var record kmsg.Record
		if err := record.ReadFrom(body[:prefix+int(length)]); err != nil {
			return 0, err
		}
		millis := batch.FirstTimestamp + record.TimestampDelta64
		stampedByBroker := batch.Attributes&logAppendTimeBit != 0
		if stampedByBroker {
			millis = batch.MaxTimestamp
		}
		d.records = append(d.records, Record{
			Partition: partition, Offset: batch.FirstOffset + int64(record.OffsetDelta), Time: time.UnixMilli(millis),
			Key: record.Key, Value: record.Value, Headers: record.Headers, StampedByBroker: stampedByBroker, LeaderEpoch: batch.PartitionLeaderEpoch,
		})
		d.room -= recordSize + headerSize*len(record.Headers)
		body = body[prefix+int(length):]
	}
	return after, nil
}

func decompress(body []byte, compression compress.Compression) ([]byte, error) {
	if compression == compress.None {
		return body, nil
	} else if compression.Codec() == nil {
		return nil, fmt.Errorf("their compression, number %d, is unknown", compression)
	}
	reader := compression.Codec().NewReader(bytes.NewReader(body))
	var plain bytes.Buffer
	plain.Grow(usualGrowth * len(body))
	_, err := plain.ReadFrom(io.LimitReader(reader, maxBatchBytes+1))
	if plain.Len() > maxBatchBytes {
		err = fmt.Errorf("one batch holds more than %d MiB", maxBatchBytes>>20)
	}
	return plain.Bytes(), cmp.Or(err, reader.Close())
}

// readOldMessage takes the formats from before Kafka 0.11, which have no transactions, and which old segments may still hold.
func (d *decoder) readOldMessage(raw []byte, partition Partition) (int64, error) {
	var set protocol.RecordSet
	_, err := set.ReadFrom(bytes.NewBuffer(append(binary.BigEndian.AppendUint32(nil, uint32(len(raw))), raw...)))
	for err == nil && set.Records != nil {
		var old *protocol.Record
		if old, err = set.Records.ReadRecord(); err == nil {
			key, keyErr := protocol.ReadAll(old.Key)
			value, valueErr := protocol.ReadAll(old.Value)
			d.room, err = d.room-recordSize-len(key)-len(value), cmp.Or(keyErr, valueErr)
			d.records = append(d.records, Record{Partition: partition, Offset: old.Offset, Time: old.Time, Key: key, Value: value})
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	// A compressed message has the offset of the last one inside it.
	return int64(binary.BigEndian.Uint64(raw)) + 1, err
}

// abortedProducers tracks who is inside an aborted transaction as the offsets go by.
type abortedProducers struct {
	ahead   []kmsg.FetchResponseTopicPartitionAbortedTransaction
	current map[int64]bool
}

func newAbortedProducers(transactions []kmsg.FetchResponseTopicPartitionAbortedTransaction) *abortedProducers {
	slices.SortFunc(transactions, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &abortedProducers{ahead: transactions, current: map[int64]bool{}}
}

// admit reports whether a batch's records are rows. It must be called for every batch, in order.
func (a *abortedProducers) admit(batch *kmsg.RecordBatch, after int64) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset < after; a.ahead = a.ahead[1:] {
		a.current[a.ahead[0].ProducerID] = true
	}
	if batch.Attributes&controlBit != 0 {
		delete(a.current, batch.ProducerID)
		return false
	}
	return batch.Attributes&transactionalBit == 0 || !a.current[batch.ProducerID]
}
