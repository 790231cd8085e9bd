package format

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// mutated changes, drops or adds a character in every second text.
func mutated(random *rand.Rand, text string) []byte {
	const alphabet = "0123456789-+.:eTZ ,/"
	at := random.IntN(len(text))
	other := string(alphabet[random.IntN(len(alphabet))])
	changed := text[:at] + other + text[at+1:]
	dropped := text[:at] + text[at+1:]
	added := text[:at] + other + text[at:]
	return []byte([]string{text, text, text, changed, dropped, added}[random.IntN(6)])
}

func TestUsualNumbersAreReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	taken := 0
	for range 50_000 {
		whole := strconv.FormatInt(int64(random.Uint64())>>random.IntN(64), 10)
		text := mutated(random, whole+[]string{"", ".5", ".00", ".125"}[random.IntN(4)])
		scale := random.IntN(8)
		got, ok := usualNumber(text, scale)
		if !ok {
			continue
		}
		taken++
		n, isNumber := scaleNumber(string(text), scale)
		want, err := strconv.ParseInt(n.integerText(), 10, 64)
		if !isNumber || err != nil || n.dropped != "" || got != want {
			t.Fatalf("%s at scale %d gives %d, but otherwise %+v", text, scale, got, n)
		}
	}
	testkit.Equal(t, taken > 20_000, true)
}

func TestUsualTimestampsAreReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	taken := 0
	layouts := []string{
		time.DateTime, "2006-01-02 15:04:05.000", "2006-01-02T15:04:05.999999999", time.RFC3339, time.RFC3339Nano,
	}
	for range 50_000 {
		moment := time.Unix(random.Int64N(3e11)-6e10, random.Int64N(1e9)).UTC()
		text := mutated(random, moment.Format(layouts[random.IntN(len(layouts))]))
		got, ok := usualTimestamp(text)
		if !ok {
			continue
		}
		taken++
		want, _, isTimestamp := parseTimestamp(string(text))
		if !isTimestamp || !got.Equal(want) {
			t.Fatalf("%s gives %s, but otherwise %s", text, got, want)
		}
	}
	testkit.Equal(t, taken > 25_000, true)
}
