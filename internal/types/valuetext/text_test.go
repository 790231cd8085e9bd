package valuetext

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func timestamps(dataType *arrow.TimestampType, ticks []arrow.Timestamp) arrow.Array {
	builder := array.NewTimestampBuilder(memory.DefaultAllocator, dataType)
	builder.AppendValues(ticks, nil)
	return builder.NewArray()
}

// The values walk in steps of minutes and jump now and then,
// so that what the formatter keeps is both used and outdated.
func TestTimestampsAreSpelledAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	for _, name := range []string{
		"UTC", "Europe/Paris", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca",
	} {
		zone, err := time.LoadLocation(name)
		testkit.Must(t, err)
		for unit, years := range map[arrow.TimeUnit]int64{
			arrow.Second:      100,
			arrow.Millisecond: 12_000,
			arrow.Microsecond: 290_000,
			arrow.Nanosecond:  200,
		} {
			perSecond := int64(time.Second / unit.Multiplier())
			ticks, second := make([]arrow.Timestamp, 20_000), int64(0)
			for i := range ticks {
				if second += random.Int64N(1800) - 600; i%50 == 0 {
					second = (random.Int64N(2*years*365) - years*365) * secondsPerDay
					if _, change := time.Unix(second, 0).In(zone).ZoneBounds(); !change.IsZero() && i%100 == 0 {
						second = change.Unix() - random.Int64N(3)*3000
					}
				}
				ticks[i] = arrow.Timestamp(second*perSecond + random.Int64N(perSecond)*random.Int64N(2))
			}
			format, err := NewFormatter(timestamps(&arrow.TimestampType{Unit: unit, TimeZone: name}, ticks))
			testkit.Must(t, err)
			for i, tick := range ticks {
				testkit.Equal(t, string(format(nil, i)),
					tick.ToTime(unit).In(zone).Format("2006-01-02 15:04:05.999999999"))
			}
		}
	}
}

func TestANegativeScaleAddsZerosExceptToZero(t *testing.T) {
	testkit.Equal(t, string(appendSmallDecimal(nil, -12, -2))+" "+string(appendSmallDecimal(nil, 0, -2)), "-1200 0")
}

func TestSmallDecimalsAreSpelledAsFractionsAre(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 0))
	values := []int64{0, 1, -1, 10, math.MaxInt64, math.MinInt64}
	for shift := range 64 {
		values = append(values, int64(random.Uint64())>>shift)
	}
	for scale := range 41 {
		for _, unscaled := range values {
			want := new(big.Rat).SetFrac(big.NewInt(unscaled),
				new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
			testkit.Equal(t, string(appendSmallDecimal(nil, unscaled, scale)), want.FloatString(scale))
		}
	}
}

func TestClocksTakeAnyNumberOfHours(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "00:00:00", 99*time.Hour + time.Nanosecond: "99:00:00.000000001", 100 * time.Hour: "100:00:00",
		-1203*time.Hour - 61500*time.Millisecond: "-1203:01:01.5",
	} {
		testkit.Equal(t, string(appendClock(nil, d)), want)
	}
}
