package format

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAvroTextKeepsOrderScaleAndKindOfTime(t *testing.T) {
	appendJSON, err := newAvroText(registry.Schema{Text: `{"type":"record","name":"R","fields":[
		{"name":"note","type":["null","string"]},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"at","type":{"type":"long","logicalType":"local-timestamp-millis"}},
		{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"blob","type":"bytes"}]}`})
	testkit.Must(t, err)
	const payload = "\x02\x02\"" + "\x02" + "\x02" + "\x02\xf6" + "\x02\xff"
	text, err := appendJSON(nil, []byte(payload))
	testkit.Must(t, err)
	testkit.Equal(t, string(text),
		`{"note":"\"","day":"1970-01-02","at":"1970-01-01T00:00:00.001","amount":-0.10,"blob":"/w=="}`)
	_, err = appendJSON(nil, []byte(payload[:len(payload)-1]))
	testkit.Fails(t, err, "ends inside")
}
