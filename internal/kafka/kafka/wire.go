package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	anyBroker     = -1
	maxReplyBytes = 512 << 20
)

// roundTrip sends a request to a broker, or to anyBroker, and waits for the reply.
func roundTrip[Reply kmsg.Response](
	ctx context.Context, c *client, timeout time.Duration, broker int32, request kmsg.Request,
) (Reply, error) {
	var none Reply
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	message := &exchange{broker: broker, clientID: c.transport.ClientID, request: request}
	answered, err := c.transport.RoundTrip(bounded, c.address, message)
	if err == nil {
		return answered.(*exchange).reply.(Reply), nil
	}
	if ctx.Err() == nil && bounded.Err() != nil {
		return none, fmt.Errorf("no answer in %s", timeout)
	}
	return none, err
}

// exchange takes a request over kafka-go's connections, but past its decoders. Those hide where a record batch ends
// and which clock stamped it, answer for metadata from a cache, and open a socket for each partition's offset.
// Its exported methods are those that kafka-go's transport looks for in a message.
type exchange struct {
	broker   int32
	clientID string
	request  kmsg.Request
	reply    kmsg.Response
}

// ApiKey returns the kind of the request.
func (e *exchange) ApiKey() protocol.ApiKey { //nolint:revive,staticcheck // kafka-go names it.
	return protocol.ApiKey(e.request.Key())
}

// Broker tells the transport where to send the request.
func (e *exchange) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	if e.broker == anyBroker {
		return protocol.Broker{ID: anyBroker}, nil
	}
	broker, known := cluster.Brokers[e.broker]
	if !known {
		return protocol.Broker{}, fmt.Errorf("broker %d is not among the cluster's", e.broker)
	}
	return broker, nil
}

// Required tells the transport to call RawExchange. It is also the one place where the versions that the transport
// has negotiated can be seen, so it raises the request's version to that one.
func (e *exchange) Required(versions map[protocol.ApiKey]int16) bool {
	e.request.SetVersion(max(e.request.GetVersion(), versions[e.ApiKey()]))
	return true
}

// RawExchange writes the request and reads the reply.
func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	// A connection carries one exchange at a time, so any id will do.
	const correlationID = 1
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(e.clientID))
	if _, err := conn.Write(formatter.AppendRequest(nil, e.request, correlationID)); err != nil {
		return nil, err
	}
	body, err := readReply(conn)
	if err != nil {
		return nil, err
	}
	e.reply = e.request.ResponseKind()
	if e.reply.IsFlexible() {
		body = body[1:] // This skips the header's count of tags, of which it has none.
	}
	return e, e.reply.ReadFrom(body)
}

// readReply returns what follows a reply's size and its correlation id, which is at least one byte.
func readReply(conn io.Reader) ([]byte, error) {
	const sizeBytes, idBytes = 4, 4
	var header [sizeBytes + idBytes]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:])) - idBytes
	if size < 1 || size > maxReplyBytes {
		return nil, fmt.Errorf("a reply of %d bytes is beyond the limit of %d", size, maxReplyBytes)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(conn, body)
	return body, err
}
