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
	// maxUnauthenticatedBytes bounds a call before the login. It has room for the settings of an OpenSession.
	maxUnauthenticatedBytes = 2 << 20
	// maxHeaderBytes bounds the start of a message, which holds the method's name.
	maxHeaderBytes = 1 << 10
	// maxRequestEntries bounds a map or a list, since the generated code allocates one by its declared size.
	maxRequestEntries = 10_000
	// transferTimeout bounds the reading of a request that has begun, and the writing of a reply.
	transferTimeout = 5 * time.Minute
)

// ErrTooLarge is wrapped by the error for a string over MaxStringBytes.
var ErrTooLarge = errors.New("is larger than the limit")

// requestProtocol refuses strings and containers that no honest request has, before memory is allocated for them.
type requestProtocol struct {
	apache.TProtocol
	transport *transport
	// skippedBytes is the size of a string of this request that was too large, or zero.
	skippedBytes int
}

// ReadString reads a string. It skips the first one that is too large, and leaves the error to ReadRequest,
// because a client that is still sending would not see it.
func (p *requestProtocol) ReadString(ctx context.Context) (string, error) {
	size, err := p.ReadI32(ctx)
	switch {
	case err != nil:
		return "", err
	case size < 0:
		return "", errors.New("a string has a negative size")
	case size > MaxStringBytes && p.skippedBytes == 0:
		p.skippedBytes = int(size)
		p.transport.allowance += int(size)
		_, err = io.CopyN(io.Discard, p.transport, int64(size))
		return "", err
	case int(size) > p.transport.allowance:
		return "", errMessageTooLarge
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

func (p *requestProtocol) ReadMapBegin(ctx context.Context) (key, value apache.TType, size int, err error) {
	key, value, size, err = p.TProtocol.ReadMapBegin(ctx)
	return key, value, size, errors.Join(err, checkEntries(size))
}

func (p *requestProtocol) ReadListBegin(ctx context.Context) (element apache.TType, size int, err error) {
	element, size, err = p.TProtocol.ReadListBegin(ctx)
	return element, size, errors.Join(err, checkEntries(size))
}

func checkEntries(size int) error {
	if size > maxRequestEntries {
		return fmt.Errorf("%d entries are more than the limit of %d", size, maxRequestEntries)
	}
	return nil
}
