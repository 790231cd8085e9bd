package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// FetchTypeLog in a FetchResults call asks for the log in place of the rows.
const FetchTypeLog = 1

// RowSet is the source of one successful FetchResults reply.
type RowSet struct {
	Schema *arrow.Schema
	// Batches may be empty; the reply then has every column, and says that no more rows follow.
	Batches []arrow.RecordBatch
	// Offset is the number of rows in the result before these.
	Offset int64
	// MaxBytes caps the encoded columns, except that one row of up to 256 MiB always goes. Zero is no cap.
	MaxBytes int
	// RowBased selects the layout of protocol versions below V6.
	RowBased bool
}

// Encode returns a TFetchResultsResp that holds the first rows of the set, and how many they are.
// The reply does not refer to the batches, and can be written once.
func (s RowSet) Encode() (reply apache.TStruct, rows int, err error) {
	encoded, rows, err := s.encode()
	if err != nil {
		return nil, 0, err
	}
	if s.RowBased {
		defer encoded.release()
		reply, err = toRowBased(encoded.bytes)
		return reply, rows, err
	}
	return &encodedReply{encoded}, rows, nil
}

func (s RowSet) encode() (encoded *buffer, rows int, err error) {
	for _, batch := range s.Batches {
		rows += int(batch.NumRows())
	}
	encoded = newBuffer()
	for {
		encoded.bytes, err = s.appendReply(encoded.bytes[:0], rows)
		if !errors.Is(err, errOverCap) {
			break
		}
		if rows == 1 {
			err = valuetext.RowTooLarge(s.Offset)
			break
		}
		rows /= 2
	}
	if err != nil {
		encoded.release()
		return nil, 0, err
	}
	return encoded, rows, nil
}

var errOverCap = errors.New("over the byte cap")

// appendReply writes the binary protocol by hand. The numbers are the fields' in the IDL.
func (s RowSet) appendReply(dst []byte, rows int) ([]byte, error) {
	dst = appendField(dst, apache.STRUCT, 1) // status
	dst = binary.BigEndian.AppendUint32(appendField(dst, apache.I32, 1), uint32(tcli.TStatusCode_SUCCESS_STATUS))
	dst = append(dst, apache.STOP)
	dst = append(appendField(dst, apache.BOOL, 2), boolByte(rows > 0)) // hasMoreRows

	dst = appendField(dst, apache.STRUCT, 3) // results
	dst = binary.BigEndian.AppendUint64(appendField(dst, apache.I64, 1), uint64(s.Offset))
	dst = appendListHeader(appendField(dst, apache.LIST, 2), apache.STRUCT, 0)
	dst = appendListHeader(appendField(dst, apache.LIST, 3), apache.STRUCT, s.Schema.NumFields())

	encoder := columnEncoder{batches: s.Batches, rows: rows, maxBytes: s.MaxBytes}
	if rows <= 1 {
		encoder.maxBytes = valuetext.MaxRowBytes
	}
	for i := range s.Schema.NumFields() {
		var err error
		if dst, err = encoder.appendColumn(dst, i, s.Schema.Field(i).Type); err != nil {
			return dst, fmt.Errorf("column %s: %w", s.Schema.Field(i).Name, err)
		}
	}
	return append(dst, apache.STOP, apache.STOP), nil
}

func appendField(dst []byte, kind apache.TType, id uint16) []byte {
	return binary.BigEndian.AppendUint16(append(dst, byte(kind)), id)
}

func appendListHeader(dst []byte, element apache.TType, size int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, byte(element)), uint32(size))
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// encodedReply is a struct that is already in the binary protocol.
type encodedReply struct{ encoded *buffer }

func (r *encodedReply) Write(_ context.Context, p apache.TProtocol) error {
	_, err := p.Transport().Write(r.encoded.bytes)
	r.encoded.release()
	r.encoded = nil
	return err
}

func (*encodedReply) Read(context.Context, apache.TProtocol) error { return errors.ErrUnsupported }
