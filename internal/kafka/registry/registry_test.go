package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

type (
	stored    = kafkatest.Schema
	referring = []kafkatest.SchemaReference
)

func start(t *testing.T, schemas ...stored) (Lookup, *kafkatest.Registry) {
	fake := kafkatest.StartRegistry(t, schemas...)
	// The scheme may be in capitals.
	address := "HTTP" + strings.TrimPrefix(fake.URL, "http")
	return Lookup{Client: New(address, "", "", nil), Timeout: time.Minute, Log: func(string) {}}, fake
}

func TestOnlyTheRegistrysOwnWordMakesASchemaMissing(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		body, want string
		isMissing  bool
	}{
		"missing":            {404, `{"error_code":40403}`, "has no schema at /schemas/ids/7", true},
		"missing, code zero": {404, `{"error_code":0}`, "has no schema at /schemas/ids/7", true},
		"lost by a proxy":    {404, "no backend", "/schemas/ids/7 answers 404 Not Found", false},
		"redirected":         {302, "", "answers 302 Found", false},
		"forbidden":          {403, "", "refuses the server's credentials: 403 Forbidden", false},
		"reply over the cap": {200, strings.Repeat(" ", maxReplyBytes+1), "over 16 MiB", false},
	} {
		t.Run(name, func(t *testing.T) {
			lookup, fake := start(t)
			fake.Override(func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
				return true
			})
			_, err := lookup.ByID(t.Context(), ID{number: 7}, "t-value")
			testkit.Fails(t, err, c.want)
			testkit.Equal(t, errors.Is(err, ErrNotFound), c.isMissing)
		})
	}
}

func TestReferencesComeInOrderEvenIfDeletedOrCircular(t *testing.T) {
	inner := kafkatest.SchemaReference{Name: "inner.proto", Subject: "a/b c", Version: 2}
	outer := kafkatest.SchemaReference{Name: "outer.proto", Subject: "outer", Version: 1}
	lookup, _ := start(t,
		stored{Subject: "a/b c", Version: 2, Text: "inner", Deleted: true, References: referring{outer}},
		stored{Subject: "outer", Version: 1, Text: "outer", References: referring{inner}},
		stored{Subject: "t-value", ID: 3, Type: Protobuf, Text: "root", References: referring{outer, inner}},
		stored{Subject: "broken", ID: 4, References: referring{{Name: "gone", Subject: "gone", Version: 1}}})
	schema, err := lookup.Latest(t.Context(), "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, schema, Schema{
		ID: 3, Type: Protobuf, Text: "root", References: []Reference{{"inner.proto", "inner"}, {"outer.proto", "outer"}},
	})
	_, err = lookup.ByID(t.Context(), ID{number: 4}, "broken")
	testkit.Fails(t, err, `refers to "gone"`)
	testkit.Equal(t, errors.Is(err, ErrNotFound), false)
}

func TestIDIsReadInTheContextOfItsSubject(t *testing.T) {
	shared := referring{{Name: "S", Subject: "shared", Version: 1}}
	lookup, _ := start(t,
		stored{Subject: "other-value", ID: 1, Text: "other"},
		stored{Subject: "shared", Version: 1, ID: 2, Text: "default's"},
		stored{Subject: "t-value", ID: 9, Text: "default's latest"},
		stored{Subject: ":.eu:shared", Version: 1, ID: 2, Text: "eu's"},
		stored{Subject: ":.eu:t-value", ID: 1, Text: "wanted", References: shared},
		stored{Subject: ":.eu:t-value", ID: 3, Text: "eu's latest"})
	for _, subject := range []string{"t-value", ":.eu:t-value", ":.eu:named-another-way"} {
		schema, err := lookup.ByID(t.Context(), ID{number: 1}, subject)
		testkit.Must(t, err)
		testkit.Equal(t, schema.Text+" "+schema.References[0].Text, "wanted eu's")
		latest, _, err := lookup.LatestBeside(t.Context(), schema, "t-value")
		testkit.Must(t, err)
		testkit.Equal(t, latest.Text, "eu's latest")
	}
}

func TestIDIsReadThoughItsSubjectIsForbidden(t *testing.T) {
	lookup, fake := start(t, stored{Subject: "t-value", ID: 1, Text: "wanted"})
	fake.Override(func(w http.ResponseWriter, r *http.Request) bool {
		isForbidden := r.URL.RequestURI() != "/schemas/ids/1"
		if isForbidden {
			w.WriteHeader(http.StatusForbidden)
		}
		return isForbidden
	})
	schema, err := lookup.ByID(t.Context(), ID{number: 1}, "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, schema.Text, "wanted")
	_, hasLatest, err := lookup.LatestBeside(t.Context(), schema, "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, hasLatest, false)
}

func TestThrottledRequestWaitsAsLongAsItIsTold(t *testing.T) {
	lookup, fake := start(t, stored{Subject: "t-value", Text: "wanted"})
	allowedAt := time.Now().Add(time.Second)
	fake.Override(func(w http.ResponseWriter, _ *http.Request) bool {
		isEarly := time.Now().Before(allowedAt)
		if isEarly {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return isEarly
	})
	schema, err := lookup.Latest(t.Context(), "t-value")
	testkit.Must(t, err)
	testkit.Equal(t, schema.Text, "wanted")
	testkit.Equal(t, len(fake.Requests()) <= 2, true)
}

func TestFrameComesFromTheLastHeaderOrElseTheMessage(t *testing.T) {
	const guid = "\x01\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
	const guidText = "00112233-4455-6677-8899-aabbccddeeff"
	value := func(id string) kmsg.Header { return kmsg.Header{Key: "__value_schema_id", Value: []byte(id)} }
	for _, c := range []struct {
		headers       []kmsg.Header
		message, want string
	}{
		{nil, "\x00\x00\x00\x01\x00body", "256 body "},
		{nil, guid + "body", guidText + " body "},
		{[]kmsg.Header{value("x"), value(guid + "indexes")}, "body", guidText + " body indexes"},
		{[]kmsg.Header{value("\x00\x00\x00\x00\x07")}, "", "7  "},
		{[]kmsg.Header{{Key: "__key_schema_id", Value: []byte(guid)}}, "\x00\x00\x00\x00\x07", "7  "},
		{[]kmsg.Header{value(guid), {Key: "__value_schema_id"}}, "\x00\x00\x00\x00\x07", "7  "},
		{[]kmsg.Header{value("x")}, "\x00\x00\x00\x00\x07", "none"},
		{nil, "\x00\x00\x00\x00", "none"},
	} {
		got := "none"
		if frame, ok := FrameOf(c.headers, []byte(c.message), false); ok {
			got = frame.ID.String() + " " + string(frame.Payload) + " " + string(frame.HeaderRest)
		}
		testkit.Equal(t, got, c.want)
	}
}

func TestCacheAsksOnceAndBlamesOnlyAnUnknownIDOnTheRecord(t *testing.T) {
	lookup, fake := start(t, stored{Subject: "t-value", ID: 1, Text: "good"}, stored{Subject: "t-value", ID: 2})
	cache := Cache[string]{Lookup: lookup, Compile: func(_ context.Context, s Schema, _ string) (string, error) {
		if s.Text == "" {
			return "", errors.New("it is empty")
		}
		return s.Text, nil
	}}
	var requests []int
	for range 2 {
		text, err := cache.Get(t.Context(), ID{number: 1}, "t-value")
		testkit.Must(t, err)
		testkit.Equal(t, text, "good")
		_, err = cache.Get(t.Context(), ID{number: 2}, "t-value")
		testkit.Fails(t, err, "Cannot use the schema 2", "it is empty")
		_, isFinal := errors.AsType[*engine.Error](err)
		testkit.Equal(t, isFinal, true)
		_, err = cache.Get(t.Context(), ID{number: 3}, "t-value")
		testkit.Equal(t, errors.Is(err, ErrNotFound), true)
		requests = append(requests, len(fake.Requests()))
	}
	testkit.Equal(t, requests[1], requests[0])
}
