// Package spill keeps Arrow batches on disk for as long as this process needs them, and no longer.
//
// All that it writes is a [Block]: batches as one Arrow IPC stream, whose checksum stays in memory. Start there.
// A [Directory] gives each block a file, for callers that read and remove blocks in any order.
// A [Queue] appends blocks to one file, for a caller that reads each batch once, in order.
// Both leave a reserve on the [Disk].
package spill

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/internal/flow/panics"
)

// Block is batches that have been encoded for the disk.
type Block struct{ content []byte }

// Encode turns batches of one schema into a block. The batches stay the caller's.
// A malformed batch gives an error and not a panic, since spilling runs in the background, where a panic would end
// the server.
func Encode(schema *arrow.Schema, batches ...arrow.RecordBatch) (Block, error) {
	var content bytes.Buffer
	err := panics.Catch(func() error {
		writer := ipc.NewWriter(&content, ipc.WithSchema(schema), ipc.WithAllocator(memory.DefaultAllocator))
		var err error
		for _, batch := range batches {
			err = errors.Join(err, writer.Write(batch))
		}
		return errors.Join(err, writer.Close())
	})
	return Block{content.Bytes()}, err
}

// fingerprint is what stays in memory of a block, to check what comes back from the disk.
type fingerprint struct {
	size     int64
	checksum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func fingerprintOf(content []byte) fingerprint {
	return fingerprint{size: int64(len(content)), checksum: crc32.Checksum(content, castagnoli)}
}

// decode returns the batches of a block that was read from the file at path. The caller releases them.
// It decodes nothing before the checksum has passed.
func decode(path string, content []byte, want fingerprint) ([]arrow.RecordBatch, error) {
	if fingerprintOf(content) != want {
		return nil, fmt.Errorf("%s is damaged: its checksum is wrong", path)
	}
	reader, err := ipc.NewReader(bytes.NewReader(content), ipc.WithAllocator(memory.DefaultAllocator))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	var batches []arrow.RecordBatch
	for reader.Next() {
		batch := reader.RecordBatch()
		batch.Retain()
		batches = append(batches, batch)
	}
	if err := reader.Err(); err != nil {
		for _, batch := range batches {
			batch.Release()
		}
		return nil, err
	}
	return batches, nil
}
