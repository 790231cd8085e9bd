package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
)

const (
	// MaxRequestBytes bounds a call.
	MaxRequestBytes = 32 << 20
	// MaxStringBytes bounds a statement or a value in a call.
	MaxStringBytes = 16 << 20
	// maxHeaderBytes bounds the start of a message, which holds the method's name.
	maxHeaderBytes = 1 << 10
	// maxRequestEntries bounds a map or a list, since the generated code allocates one by its declared size.
	maxRequestEntries = 10_000
	// transferTimeout bounds the reading of a request that has begun, and the writing of a reply.
	transferTimeout = 5 * time.Minute
)

var (
	// ErrTooLarge is wrapped by the error for a string over MaxStringBytes, in a request that has been read to its end.
	ErrTooLarge = errors.New("is larger than the limit")
	// ErrRefused is wrapped by the error for a request that is too large to be read at all.
	ErrRefused = errors.New("is larger than the limit")
)

// sizeError formats an error that wraps ErrRefused. The generated code keeps the causes of only Thrift's own errors.
func sizeError(format string, args ...any) error {
	return apache.NewTProtocolExceptionWithType(apache.SIZE_LIMIT, fmt.Errorf(format, args...))
}

// requestProtocol refuses strings and containers that no honest request has, as soon as their size is declared.
type requestProtocol struct {
	apache.TProtocol
	transport *transport
	// skippedBytes is the size of a string of this request that was too large, or zero.
	skippedBytes int
}

// ReadString reads a string. One that is too large, but fits in the request, is skipped. Its error is left to
// ReadRequest, because a client that is still sending would not see it.
func (p *requestProtocol) ReadString(ctx context.Context) (string, error) {
	size, err := p.ReadI32(ctx)
	switch {
	case err != nil:
		return "", err
	case size < 0:
		return "", errors.New("a string has a negative size")
	case int(size) > p.transport.allowance:
		return "", sizeError("a statement or value of %d bytes %w", size, ErrRefused)
	case size > MaxStringBytes:
		p.skippedBytes = int(size)
		_, err = io.CopyN(io.Discard, p.transport, int64(size))
		return "", err
	case size <= readBufferSize:
		text := make([]byte, size)
		_, err = io.ReadFull(p.transport, text)
		return string(text), err
	}
	// The memory for a long string grows with the bytes that arrive, and not with the size that was declared.
	var text strings.Builder
	_, err = io.CopyN(&text, p.transport, int64(size))
	return text.String(), err
}

// Skip passes over a field that the IDL does not know, within the same limits as the others.
func (p *requestProtocol) Skip(ctx context.Context, kind apache.TType) error {
	return apache.SkipDefaultDepth(ctx, p, kind)
}

func (p *requestProtocol) ReadBinary(ctx context.Context) ([]byte, error) {
	text, err := p.ReadString(ctx)
	return []byte(text), err
}

func (p *requestProtocol) ReadMapBegin(ctx context.Context) (key, value apache.TType, size int, err error) {
	keyByte, err := p.ReadByte(ctx)
	if err != nil {
		return 0, 0, 0, err
	}
	value, size, err = p.ReadListBegin(ctx) // After the type of its keys, a map starts as a list does.
	return apache.TType(keyByte), value, size, err
}

func (p *requestProtocol) ReadSetBegin(ctx context.Context) (element apache.TType, size int, err error) {
	return p.ReadListBegin(ctx)
}

func (p *requestProtocol) ReadListBegin(ctx context.Context) (element apache.TType, size int, err error) {
	elementByte, err := p.ReadByte(ctx)
	if err != nil {
		return 0, 0, err
	}
	entries, err := p.ReadI32(ctx)
	switch {
	case err != nil:
		return 0, 0, err
	case entries < 0:
		return 0, 0, errors.New("a container has a negative size")
	case entries > maxRequestEntries:
		return 0, 0, sizeError("a container of %d entries %w of %d", entries, ErrRefused, maxRequestEntries)
	}
	return apache.TType(elementByte), int(entries), nil
}
