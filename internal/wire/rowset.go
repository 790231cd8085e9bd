package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// FetchTypeLog in a FetchResults call asks for the log in place of the rows.
const FetchTypeLog = 1

// RowSet is a page of a result, to be sent as one successful FetchResults reply.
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

// errOverCap stops the encoding of a page that has grown too large.
var errOverCap = errors.New("over the byte cap")

// encode writes the columnar reply, and halves the number of rows until it fits.
func (s RowSet) encode() (encoded *buffer, rows int, err error) {
	for _, batch := range s.Batches {
		rows += int(batch.NumRows())
	}
	encoded = newBuffer()
	encoded.bytes, err = s.appendReply(encoded.bytes, rows)
	for errors.Is(err, errOverCap) && rows > 1 {
		rows /= 2
		encoded.bytes, err = s.appendReply(encoded.bytes[:0], rows)
	}
	if errors.Is(err, errOverCap) {
		err = valuetext.RowTooLarge(s.Offset)
	}
	if err != nil {
		encoded.release()
		return nil, 0, err
	}
	return encoded, rows, nil
}

// appendReply appends a TFetchResultsResp with the first rows of the set. The comments name the IDL's fields.
func (s RowSet) appendReply(dst []byte, rows int) ([]byte, error) {
	dst = appendField(dst, apache.STRUCT, 1)                             // status
	dst = appendI32Field(dst, 1, int32(tcli.TStatusCode_SUCCESS_STATUS)) // status.statusCode
	dst = append(dst, apache.STOP)

	dst = appendBoolField(dst, 2, rows > 0) // hasMoreRows

	dst = appendField(dst, apache.STRUCT, 3)                           // results
	dst = appendI64Field(dst, 1, s.Offset)                             // results.startRowOffset
	dst = appendListField(dst, 2, apache.STRUCT, 0)                    // results.rows
	dst = appendListField(dst, 3, apache.STRUCT, s.Schema.NumFields()) // results.columns

	encoder := columnEncoder{batches: s.Batches, rows: rows, maxBytes: s.MaxBytes}
	if rows <= 1 {
		encoder.maxBytes = valuetext.MaxRowBytes
	}
	for i := range s.Schema.NumFields() {
		field := s.Schema.Field(i)
		var err error
		dst, err = encoder.appendColumn(dst, i, field.Type)
		if err != nil {
			return dst, fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	return append(dst, apache.STOP, apache.STOP), nil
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
