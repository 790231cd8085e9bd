package kafka

import (
	"context"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go/compress"
)

// maxBatchBytes is the most that a batch may hold once it is decompressed.
const maxBatchBytes = 256 << 20

// errBatchTooLarge is the error for a batch beyond maxBatchBytes.
var errBatchTooLarge = fmt.Errorf("one batch holds more than the limit of %d MiB once it is decompressed; "+
	"have its producer send smaller batches (batch.size), and start the read after this one", maxBatchBytes>>20)

// inflater decompresses a batch's body bit by bit, with its codec's buffers counted against a Memory.
// Read must follow resume, and pause or close must follow without any wait for the reader of the rows.
type inflater struct {
	memory      *Memory
	compression compress.Compression
	compressed  []byte
	// cost is what the codec's window and buffers take while stream is open.
	cost int64

	// stream is nil while the inflater is closed. Otherwise cost has been taken from paidFrom.
	stream   io.ReadCloser
	paidFrom *allowance
	// produced counts the bytes that Read has given.
	produced int64
}

func newInflater(memory *Memory, compression compress.Compression, compressed []byte) (*inflater, error) {
	cost, err := codecCost(compression, compressed)
	if err != nil {
		return nil, err
	}
	return &inflater{memory: memory, compression: compression, compressed: compressed, cost: cost}, nil
}

// resume makes Read go on from where it was. It waits until the codec's buffers fit beside those of other fetchers.
func (z *inflater) resume(ctx context.Context) error {
	if z.stream != nil {
		return nil
	}
	working, _ := z.memory.codecAllowances()
	if err := working.take(ctx, z.cost); err != nil {
		return err
	}
	stream, err := openCodec(z.compression, z.compressed)
	if err != nil {
		working.giveBack(z.cost)
		return err
	}
	z.stream, z.paidFrom = stream, working
	_, err = io.CopyN(io.Discard, stream, z.produced)
	return err
}

func (z *inflater) Read(into []byte) (int, error) {
	count, err := z.stream.Read(into)
	z.produced += int64(count)
	if z.produced > maxBatchBytes {
		return 0, errBatchTooLarge
	}
	return count, err
}

// pause lets other fetchers work. It keeps the codec's state if there is room for that. Otherwise resume starts from
// the batch's beginning, which is slower, but makes no query wait for the client of another.
func (z *inflater) pause() {
	working, paused := z.memory.codecAllowances()
	switch {
	case z.paidFrom != working:
	case paused.tryTake(z.cost):
		working.giveBack(z.cost)
		z.paidFrom = paused
	default:
		z.close()
	}
}

// close frees the codec's buffers. It is safe to repeat.
func (z *inflater) close() {
	if z.stream == nil {
		return
	}
	_ = z.stream.Close() // It only repeats what Read has said.
	z.paidFrom.giveBack(z.cost)
	z.stream, z.paidFrom = nil, nil
}
