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

// exchange takes a request past kafka-go's own decoders, over its connections. Those hide where a record batch ends
// and which clock stamped it, answer for metadata from a cache, and open a socket for each partition's offset.
type exchange struct {
	broker  int32
	request kmsg.Request
	reply   kmsg.Response
}

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive,staticcheck // kafka-go names it.

func (e *exchange) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	if e.broker == anyBroker {
		return protocol.Broker{ID: anyBroker}, nil
	} else if broker, known := cluster.Brokers[e.broker]; known {
		return broker, nil
	}
	return protocol.Broker{}, fmt.Errorf("broker %d is not among the cluster's", e.broker)
}

func (e *exchange) Required(versions map[protocol.ApiKey]int16) bool {
	e.request.SetVersion(max(e.request.GetVersion(), versions[e.ApiKey()]))
	return true
}

func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	// A connection carries one exchange at a time, so any id will do.
	const correlationID, sizeAndID = 1, 8
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, e.request, correlationID)); err != nil {
		return nil, err
	}
	var header [sizeAndID]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:])) - 4
	if size < 1 || size > maxReplyBytes {
		return nil, fmt.Errorf("a reply of %d bytes is beyond the limit of %d", size, maxReplyBytes)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, err
	}
	if e.reply = e.request.ResponseKind(); e.reply.IsFlexible() {
		body = body[1:] // The header's count of tags, of which it has none.
	}
	return e, e.reply.ReadFrom(body)
}

func ask[Reply kmsg.Response](ctx context.Context, c *client, timeout time.Duration, broker int32, request kmsg.Request) (reply Reply, _ error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answered, err := c.transport.RoundTrip(bounded, c.address, &exchange{broker: broker, request: request})
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return reply, fmt.Errorf("no answer in %s", timeout)
	} else if err != nil {
		return reply, err
	}
	return answered.(*exchange).reply.(Reply), nil
}
