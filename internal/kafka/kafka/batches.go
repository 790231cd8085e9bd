package kafka

import (
	"bytes"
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
	Time time.Time
	// StampedByBroker means that Time is when the broker stored the record, and not what the producer gave.
	StampedByBroker bool
	LeaderEpoch     int32
	// Key and Value are nil when absent, which differs from empty.
	Key, Value []byte
	Headers    []kmsg.Header
}

// Places in a record batch. One of any version starts with its offset and its length, and has its version, which
// Kafka calls magic, at the same place.
const (
	lengthAt        = 8
	lengthEnd       = 12
	magicAt         = 16
	checksummedFrom = 21
)

// The bits of a record batch's attributes.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

const (
	maxBatchBytes = 256 << 20
	// usualGrowth is how many times its own size a batch is expected to take once it is decoded.
	usualGrowth = 4
	// A small record takes far more memory for these than for its bytes.
	recordSize = int(unsafe.Sizeof(Record{}))
	headerSize = int(unsafe.Sizeof(kmsg.Header{}))
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// decoder gathers the records of one fetch reply that a read_committed consumer sees.
//
// franz-go's kgo.ProcessFetchPartition does not fit here. It decompresses a whole reply at once, and if it is called
// for each batch it drops committed records that follow an aborted transaction. It passes over a record that is cut
// short without an error, and takes twice the time.
type decoder struct {
	records []Record
	// room is the memory that is left for records. Decoding stops after the batch that uses it up.
	room int
	// consumed is how many of the reply's bytes have been decoded.
	consumed int
}

// usableBytes returns how much to ask for next, so that little is fetched only to be dropped.
func (d *decoder) usableBytes(asked int32) int32 {
	if d.room > 0 {
		return min(2*asked, maxFetchBytes)
	}
	return int32(min(max(d.consumed, minFetchBytes), maxFetchBytes))
}

// read gathers one partition's records, between its position and its end.
// It returns the offset to fetch next, also with an error.
func (d *decoder) read(answer *kmsg.FetchResponseTopicPartition, p *position) (next int64, _ error) {
	next = p.next.Load()
	aborted := newAbortedProducers(answer.AbortedTransactions)
	unread := answer.RecordBatches
	for next < p.end && d.room > 0 {
		batch, rest, ok := cutBatch(unread)
		if !ok {
			break
		}
		kept := len(d.records)
		after, err := d.readBatch(batch, p.Partition, aborted)
		if err != nil {
			d.records = d.records[:kept]
			return next, engine.Errorf(engine.Data, "The records of %s from offset %d cannot be read: %w",
				p.Partition, next, err)
		}
		// A batch comes whole, even when the fetch starts inside it.
		isOutside := func(r Record) bool { return r.Offset < next || r.Offset >= p.end }
		kept += len(slices.DeleteFunc(d.records[kept:], isOutside))
		d.records = d.records[:kept]

		d.consumed += len(batch)
		next = max(next, after)
		unread = rest
	}
	return next, nil
}

// cutBatch splits off the first record batch. It fails if there is no whole one: a broker may cut the last one short.
func cutBatch(raw []byte) (batch, rest []byte, ok bool) {
	if len(raw) <= magicAt {
		return nil, nil, false
	}
	size := lengthEnd + int64(binary.BigEndian.Uint32(raw[lengthAt:]))
	if size > int64(len(raw)) {
		return nil, nil, false
	}
	return raw[:size], raw[size:], true
}

// readBatch gathers a batch's records, and returns the offset after the batch.
// Compaction may have left it with fewer records than offsets, or with none.
func (d *decoder) readBatch(raw []byte, partition Partition, aborted *abortedProducers) (after int64, _ error) {
	if len(raw) <= magicAt {
		return 0, io.ErrUnexpectedEOF
	}
	if raw[magicAt] < 2 {
		return d.readOldMessage(raw, partition)
	}
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil {
		return 0, err
	}
	if crc32.Checksum(raw[checksummedFrom:], castagnoli) != uint32(batch.CRC) {
		return 0, errors.New("their checksum is wrong")
	}
	after = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	isVisible := aborted.advance(&batch, after)
	if !isVisible || batch.NumRecords == 0 {
		return after, nil
	}
	compression := compress.Compression(batch.Attributes & codecBits)
	if compression == compress.None {
		d.room -= len(batch.Records)
		return after, d.readRecords(&batch, batch.Records, partition)
	}
	body, err := decompress(batch.Records, compression)
	if err != nil {
		return 0, err
	}
	d.room -= cap(body)
	return after, d.readRecords(&batch, body, partition)
}

// readRecords gathers the records in a batch's uncompressed body. Their keys and values point into it.
func (d *decoder) readRecords(batch *kmsg.RecordBatch, body []byte, partition Partition) error {
	stampedByBroker := batch.Attributes&logAppendTimeBit != 0
	for range batch.NumRecords {
		length, lengthSize := binary.Varint(body)
		if lengthSize <= 0 || length < 0 || length > int64(len(body)-lengthSize) {
			return io.ErrUnexpectedEOF
		}
		size := lengthSize + int(length)
		var record kmsg.Record
		if err := record.ReadFrom(body[:size]); err != nil {
			return err
		}
		body = body[size:]

		millis := batch.FirstTimestamp + record.TimestampDelta64
		if stampedByBroker {
			millis = batch.MaxTimestamp
		}
		d.records = append(d.records, Record{
			Partition:       partition,
			Offset:          batch.FirstOffset + int64(record.OffsetDelta),
			Time:            time.UnixMilli(millis),
			StampedByBroker: stampedByBroker,
			LeaderEpoch:     batch.PartitionLeaderEpoch,
			Key:             record.Key,
			Value:           record.Value,
			Headers:         record.Headers,
		})
		d.room -= recordSize + headerSize*len(record.Headers)
	}
	return nil
}

// decompress returns a batch's body, or an error if that grows beyond maxBatchBytes.
func decompress(compressed []byte, compression compress.Compression) ([]byte, error) {
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("their compression, number %d, is unknown", compression)
	}
	var body bytes.Buffer
	body.Grow(usualGrowth * len(compressed))
	reader := codec.NewReader(bytes.NewReader(compressed))
	_, err := body.ReadFrom(io.LimitReader(reader, maxBatchBytes+1))
	closeErr := reader.Close()
	if body.Len() > maxBatchBytes {
		return nil, fmt.Errorf("one batch holds more than %d MiB", maxBatchBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	return body.Bytes(), closeErr
}

// readOldMessage is readBatch for the formats from before Kafka 0.11, which old segments may still hold.
// They have no transactions, so kafka-go's decoder will do.
func (d *decoder) readOldMessage(raw []byte, partition Partition) (after int64, _ error) {
	// kafka-go reads a set of messages, which starts with its size.
	sized := append(binary.BigEndian.AppendUint32(nil, uint32(len(raw))), raw...)
	var set protocol.RecordSet
	_, err := set.ReadFrom(bytes.NewBuffer(sized))
	for err == nil && set.Records != nil {
		err = d.readOldRecord(set.Records, partition)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// A compressed message has the offset of the last one inside it.
	return int64(binary.BigEndian.Uint64(raw)) + 1, nil
}

// readOldRecord gathers the next record, or returns io.EOF.
func (d *decoder) readOldRecord(records protocol.RecordReader, partition Partition) error {
	old, err := records.ReadRecord()
	if err != nil {
		return err
	}
	key, err := protocol.ReadAll(old.Key)
	if err != nil {
		return err
	}
	value, err := protocol.ReadAll(old.Value)
	if err != nil {
		return err
	}
	record := Record{Partition: partition, Offset: old.Offset, Time: old.Time, Key: key, Value: value}
	d.records = append(d.records, record)
	d.room -= recordSize + len(key) + len(value)
	return nil
}
