package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// smallestCharge makes the quota bound the number of files too.
const smallestCharge = 16 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// disk is the directory of spill files. None is held open, and none outlives the process's use of it.
type disk struct {
	directory             string
	quota                 int64
	used, written, serial atomic.Int64
}

func openDisk(directory string, quota int64) (*disk, error) {
	if directory == "" {
		return nil, errors.New("fetch: Limits.Directory is empty")
	}
	// The directory itself stays, since it may be a mount point.
	leftovers, err := os.ReadDir(directory)
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(directory, 0o700)
	}
	for _, entry := range leftovers {
		if filepath.Ext(entry.Name()) == spillExtension {
			err = errors.Join(err, os.Remove(filepath.Join(directory, entry.Name())))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("spill directory: %w", err)
	}
	return &disk{directory: directory, quota: quota}, nil
}

const spillExtension = ".spill"

// spillFile is an Arrow IPC stream. What it takes to check it stays in memory.
type spillFile struct {
	disk     *disk
	path     string
	size     int64
	checksum uint32
}

// write keeps a quarter of the quota for rows that must leave memory, so that spools cannot fail the results of others.
func (d *disk) write(schema *arrow.Schema, batches []arrow.RecordBatch, optional bool) (*spillFile, error) {
	content, err := encode(schema, batches)
	if err != nil {
		return nil, engine.Errorf(engine.Internal, "The result cannot be written to disk: %w", err)
	}
	name := strconv.FormatInt(d.serial.Add(1), 10) + spillExtension
	f := &spillFile{disk: d, path: filepath.Join(d.directory, name), size: int64(len(content)), checksum: crc32.Checksum(content, castagnoli)}
	allowed, share := d.quota, "all"
	if optional {
		allowed, share = d.quota/4*3, "the three quarters that spools may take"
	}
	if d.used.Add(f.charge()) > allowed {
		d.used.Add(-f.charge())
		return nil, engine.Errorf(engine.Exhausted, "The result cannot be written to disk: spill files fill %s of fetch.disk, which is %s", share, bytesize.Bytes(d.quota))
	}
	if err := writeNew(f.path, content); err != nil {
		f.remove()
		return nil, engine.Errorf(engine.Exhausted, "The result cannot be written to disk: %w", err)
	}
	d.written.Add(f.size)
	return f, nil
}

func encode(schema *arrow.Schema, batches []arrow.RecordBatch) (_ []byte, err error) {
	// This runs on the flusher, where a panic would end the server.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var content bytes.Buffer
	writer := ipc.NewWriter(&content, ipc.WithSchema(schema))
	for _, batch := range batches {
		err = errors.Join(err, writer.Write(batch))
	}
	err = errors.Join(err, writer.Close())
	return content.Bytes(), err
}

func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (f *spillFile) charge() int64 { return max(f.size, smallestCharge) }

// read decodes nothing before the checksum has passed.
func (f *spillFile) read() (batches []arrow.RecordBatch, _ error) {
	content, err := os.ReadFile(f.path)
	if err == nil && (int64(len(content)) != f.size || crc32.Checksum(content, castagnoli) != f.checksum) {
		err = fmt.Errorf("%s is damaged: its checksum is wrong", f.path)
	}
	var reader *ipc.Reader
	if err == nil {
		reader, err = ipc.NewReader(bytes.NewReader(content))
	}
	if err == nil {
		defer reader.Release()
		for reader.Next() {
			reader.RecordBatch().Retain()
			batches = append(batches, reader.RecordBatch())
		}
		err = reader.Err()
	}
	if err != nil {
		release(batches)
		return nil, &engine.Error{Class: engine.Unavailable, SQLState: "58030", Message: "The result cannot be read back from disk: " + err.Error(), Cause: err}
	}
	return batches, nil
}

func (f *spillFile) remove() {
	_ = os.Remove(f.path) // What is left is swept at the next start.
	f.disk.used.Add(-f.charge())
}

func release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}
