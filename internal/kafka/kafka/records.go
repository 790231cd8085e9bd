package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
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

const (
	// A small record takes far more memory for these than for its bytes.
	recordSize = int(unsafe.Sizeof(Record{}))
	headerSize = int(unsafe.Sizeof(kmsg.Header{}))
	// minSliceBytes is the memory that a batch's records may take at once, however little room is left.
	minSliceBytes = 256 << 10
	// maxChunkBytes is the most that is decompressed in one step, unless a record is larger.
	maxChunkBytes = 128 << 10
)

// batchReader gives the records of one batch, a slice at a time, so that a batch need not fit in memory.
type batchReader struct {
	batch    kmsg.RecordBatch
	position *position
	// unread counts the records that are left, and pending has their bytes as far as those are decompressed.
	unread  int32
	pending []byte
	// inflater is nil if the batch is not compressed.
	inflater *inflater
}

// after returns the offset that follows the batch. Compaction may have left it with fewer records than offsets.
func (r *batchReader) after() int64 {
	return r.batch.FirstOffset + int64(r.batch.LastOffsetDelta) + 1
}

// close frees what an unfinished batch holds. It is safe to repeat.
func (r *batchReader) close() {
	if r.inflater != nil {
		r.inflater.close()
	}
}

// readSlice gathers a batch's records from the offset next on, until the room is used up, and returns the offset to
// read next. If records that the position wants are left, it sets d.unfinished. It gathers none with an error.
func (d *decoder) readSlice(ctx context.Context, r *batchReader, next int64) (int64, error) {
	defer func() {
		if d.unfinished != r {
			r.close()
		} else if r.inflater != nil {
			r.inflater.pause()
		}
	}()
	if r.inflater != nil {
		if err := r.inflater.resume(ctx); err != nil {
			return next, err
		}
	}
	kept, reached := len(d.records), next
	leastRoom := min(0, d.room-minSliceBytes)
	for ; r.unread > 0 && reached < r.position.end; r.unread-- {
		if d.room <= leastRoom {
			d.unfinished = r
			return reached, nil
		}
		var record kmsg.Record
		if err := d.readRecord(r, &record); err != nil {
			d.records = d.records[:kept]
			return next, err
		}
		// A batch comes whole, even when the read starts or ends inside it.
		offset := r.batch.FirstOffset + int64(record.OffsetDelta)
		if offset >= next && offset < r.position.end {
			d.gather(r, &record, offset)
		}
		reached = max(reached, offset+1)
	}
	return max(next, r.after()), nil
}

// readRecord decodes the batch's next record. Its key and value point into the batch's bytes.
func (d *decoder) readRecord(r *batchReader, record *kmsg.Record) error {
	length, lengthSize := binary.Varint(r.pending)
	for lengthSize == 0 || length > int64(len(r.pending)-lengthSize) {
		if err := d.inflateMore(r, length); err != nil {
			return err
		}
		length, lengthSize = binary.Varint(r.pending)
	}
	if lengthSize < 0 || length < 0 {
		return io.ErrUnexpectedEOF
	}
	size := lengthSize + int(length)
	raw := r.pending[:size]
	r.pending = r.pending[size:]
	if r.inflater == nil {
		d.room -= size
	}
	// An empty header takes 2 bytes here, and many times that once it is decoded.
	if size > maxChunkBytes && headerCount(raw)*int64(headerSize) > d.memory.maxRecordBytes() {
		return d.recordTooLarge()
	}
	return record.ReadFrom(raw)
}

// headerCount returns how many headers a record claims to have, without decoding them.
func headerCount(record []byte) int64 {
	fields := kbin.Reader{Src: record}
	fields.Varint()      // The length.
	fields.Int8()        // The attributes.
	fields.Varlong()     // The timestamp.
	fields.Varint()      // The offset.
	fields.VarintBytes() // The key.
	fields.VarintBytes() // The value.
	return int64(fields.Varint())
}

// inflateMore adds to the pending bytes, with room for a record of the given length.
func (d *decoder) inflateMore(r *batchReader, length int64) error {
	if r.inflater == nil {
		return io.ErrUnexpectedEOF
	}
	if length > maxBatchBytes {
		return errBatchTooLarge
	}
	if length > d.memory.maxRecordBytes() {
		return d.recordTooLarge()
	}
	expected := max(usualGrowth*int64(len(r.batch.Records)), r.inflater.produced)
	chunk := make([]byte, max(length, min(expected, maxChunkBytes))+2*binary.MaxVarintLen64)
	d.room -= len(chunk)
	carried := copy(chunk, r.pending)
	added, err := io.ReadFull(r.inflater, chunk[carried:])
	r.pending = chunk[:carried+added]
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case errors.Is(err, io.ErrUnexpectedEOF) && added > 0:
		return nil // The body has ended inside this chunk.
	}
	return err
}

// recordTooLarge returns the error for a message that grows beyond Memory.maxRecordBytes.
func (d *decoder) recordTooLarge() error {
	return fmt.Errorf("one message holds more than the limit of %d MiB once it is decompressed; "+
		"raise kafka_memory to twice its size, or start the read after it", d.memory.maxRecordBytes()>>20)
}

func (d *decoder) gather(r *batchReader, record *kmsg.Record, offset int64) {
	stampedByBroker := r.batch.Attributes&logAppendTimeBit != 0
	millis := r.batch.FirstTimestamp + record.TimestampDelta64
	if stampedByBroker {
		millis = r.batch.MaxTimestamp
	}
	d.records = append(d.records, Record{
		Partition:       r.position.Partition,
		Offset:          offset,
		Time:            time.UnixMilli(millis),
		StampedByBroker: stampedByBroker,
		LeaderEpoch:     r.batch.PartitionLeaderEpoch,
		Key:             record.Key,
		Value:           record.Value,
		Headers:         record.Headers,
	})
	d.room -= recordSize + headerSize*len(record.Headers)
}
