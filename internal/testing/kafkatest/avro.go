package kafkatest

import (
	"encoding/binary"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Avro makes a message in Confluent's framing, with another library than the one that reads it.
func Avro(tb testing.TB, id uint32, schema string, value any) []byte {
	tb.Helper()
	codec, err := goavro.NewCodec(schema)
	testkit.Must(tb, err)
	message, err := codec.BinaryFromNative(binary.BigEndian.AppendUint32([]byte{0}, id), value)
	testkit.Must(tb, err)
	return message
}
