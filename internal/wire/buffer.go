package wire

import "sync"

// largestPooledBuffer leaves larger buffers, which are rare, to the garbage collector.
const largestPooledBuffer = 16 << 20

// buffer holds one encoded message. Buffers are pooled, so that an idle connection does not keep its largest reply's.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// newBuffer returns an empty buffer, which must not be used after its release.
func newBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() {
	if cap(b.bytes) <= largestPooledBuffer {
		b.bytes = b.bytes[:0]
		buffers.Put(b)
	}
}
