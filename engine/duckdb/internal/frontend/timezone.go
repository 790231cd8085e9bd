package frontend

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const zoneKey = "TimeZone"

// zoneKeys are the settings that name the time zone. If a client logs in with several, the last of these wins.
var zoneKeys = []string{"hive.local.time.zone", "spark.sql.session.timeZone", zoneKey}

func isZoneKey(key string) bool {
	return slices.ContainsFunc(zoneKeys, func(known string) bool { return strings.EqualFold(key, known) })
}

// isZoneSetting reports whether a setting is the time zone. The likes of hivevar:timezone are ordinary variables.
func isZoneSetting(setting sqltext.Setting) bool {
	key := sqltext.BareKey(setting.Key)
	hasNamespace := key != setting.Key
	return isZoneKey(key) && (!hasNamespace || strings.Contains(key, "."))
}

// wholeHours matches an offset such as +02:00 or GMT-5, and captures its sign and its hours.
var wholeHours = regexp.MustCompile(`^(?:UTC|GMT)?([+-])0?(\d\d?)(?::?00)?$`)

// setZone changes the session's time zone. An empty one means that of the login.
func (s *Session) setZone(ctx context.Context, zone string) error {
	// DuckDB would take these for the machine's zone.
	if zone == "" || strings.EqualFold(zone, "LOCAL") || strings.EqualFold(zone, "DEFAULT") {
		return s.runtime.SetTimeZone(ctx, s.loginZone)
	}
	if zone == "Z" {
		zone = "UTC"
	}
	if match := wholeHours.FindStringSubmatch(zone); match != nil {
		sign, hours := match[1], match[2]
		// IANA's names for offsets count westward.
		zone = "Etc/GMT+" + hours
		if sign == "+" {
			zone = "Etc/GMT-" + hours
		}
	}
	return s.runtime.SetTimeZone(ctx, zone)
}
