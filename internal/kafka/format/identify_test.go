package format

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestIdentifyNamesTheFormat(t *testing.T) {
	const header = "\x00\x00\x00\x00\x07"
	for message, want := range map[string]string{
		"\uFEFF {\"a\":NaN}":                             "json",
		`[{"a":1}`:                                       "json",
		`{"schema":{},"payload":{"a":1}}`:                "json schema-include",
		`{"schema":"v2","payload":{"a":1}}`:              "json",
		`{"before":null,"after":{},"op":"c"}`:            "debezium-json",
		`{"schema":{},"payload":{"op":"d","before":{}}}`: "debezium-json schema-include",
		header + `{"a":1}`:                               "json-confluent",
		header + "\x00\x08\x01":                          "protobuf-confluent",
		header + "\x02\x06abc":                           "avro-confluent",
		"\x08\x01\x12\x01a":                              "protobuf",
		"\n\x0Ahello, you":                               "protobuf",
		"1,a;b,c":                                        "csv",
		"1|a|b,c":                                        "csv field-delimiter",
		"hello":                                          "raw",
		"\x00\x00\x00\x00\x00\x00\x00\x07":               "raw",
	} {
		guess := Identify(t.Context(), Env{}, "t", []byte(message), false)
		got := guess.Format
		if guess.Option != "" {
			got += " " + guess.Option
		}
		if got != want {
			t.Errorf("%q looks like %+v, and not like %s", message, guess, want)
		}
	}
}

func TestIdentifyNamesWhatNoFormatReads(t *testing.T) {
	for message, want := range map[string]string{"Obj\x01\x04": "Avro container", "\x1F\x8B\x08\x00": "gzip"} {
		guess := Identify(t.Context(), Env{}, "t", []byte(message), false)
		testkit.Contains(t, guess.What, want)
		testkit.Equal(t, guess.Format, "")
	}
	testkit.Equal(t, Identify(t.Context(), Env{}, "t", []byte("\xFF\xFF\xFF"), false), Guess{})
	testkit.Equal(t, Identify(t.Context(), Env{}, "t", nil, false), Guess{})
}

func TestIdentifyTrustsTheRegistryOverThePayload(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"schemaType": "PROTOBUF", "schema": ""}`))
	}))
	defer server.Close()
	env := Env{Registry: registry.New(server.URL, "", "", nil)}
	guess := Identify(t.Context(), env, "t", []byte("\x00\x00\x00\x00\x07\x02\x06abc"), false)
	testkit.Equal(t, guess.Format, "protobuf-confluent")
}
