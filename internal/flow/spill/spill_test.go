package spill

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/testing/arrowcheck"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

var schema = arrowrows.Strings("word")

// checkMemory fails the test at its end if Arrow memory is left.
func checkMemory(t *testing.T) {
	tracker := arrowcheck.Start()
	t.Cleanup(func() { testkit.Must(t, tracker.Stop()) })
}

func batchOf(t *testing.T, word string) arrow.RecordBatch {
	batch := arrowrows.Build(schema, [][]any{{word}})
	t.Cleanup(batch.Release)
	return batch
}

// wordOf returns the one value in a batch, and releases the batch.
func wordOf(batch arrow.RecordBatch) string {
	defer batch.Release()
	return strings.Clone(batch.Column(0).ValueStr(0))
}

func TestADirectoryKeepsItsFilesWithinTheLimit(t *testing.T) {
	checkMemory(t)
	directory, err := OpenDirectory(t.TempDir())
	testkit.Must(t, err)
	block, err := Encode(schema, batchOf(t, "a"), batchOf(t, "b"))
	testkit.Must(t, err)
	file, err := directory.Write(block, Bounds{Limit: smallestCharge})
	testkit.Must(t, err)
	_, err = directory.Write(block, Bounds{Limit: 2*smallestCharge - 1})
	testkit.Equal(t, errors.Is(err, ErrLimit), true)
	testkit.Equal(t, directory.Used(), smallestCharge)

	batches, err := file.Read()
	testkit.Must(t, err)
	testkit.Equal(t, wordOf(batches[0])+wordOf(batches[1]), "ab")

	file.Remove()
	testkit.Equal(t, directory.Used(), 0)
	testkit.Equal(t, directory.Written(), int64(len(block.content)))
	_, err = file.Read()
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestAMalformedBatchIsAnError(t *testing.T) {
	_, err := Encode(schema, nil)
	testkit.Fails(t, err, "nil pointer")
}

func TestAQueueKeepsOrderAndLeavesNoName(t *testing.T) {
	checkMemory(t)
	directory := t.TempDir()
	queue, err := NewQueue(directory, 1)
	testkit.Must(t, err)
	defer queue.Close()
	pop := func() string {
		batch, err := queue.Pop()
		testkit.Must(t, err)
		return wordOf(batch)
	}
	testkit.Equal(t, queue.IsFull(), false)
	testkit.Must(t, queue.Push(batchOf(t, "a")))
	testkit.Equal(t, queue.IsFull(), true)
	testkit.Must(t, queue.Push(batchOf(t, "b")))
	testkit.Equal(t, pop(), "a")
	testkit.Must(t, queue.Push(batchOf(t, "c")))
	testkit.Equal(t, pop()+pop(), "bc")
	_, err = queue.Pop()
	testkit.Equal(t, errors.Is(err, io.EOF), true)

	names, err := os.ReadDir(directory)
	testkit.Must(t, err)
	testkit.Equal(t, len(names), 0)
}

func TestAQueueThatWasCutShortDoesNotJustEnd(t *testing.T) {
	queue, err := NewQueue(t.TempDir(), 1<<20)
	testkit.Must(t, err)
	defer queue.Close()
	testkit.Must(t, queue.Push(batchOf(t, "a")))
	testkit.Must(t, queue.file.Truncate(0))
	_, err = queue.Pop()
	testkit.Fails(t, err, "is damaged")
}
