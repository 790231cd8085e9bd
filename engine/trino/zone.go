package trino

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.
)

const (
	// defaultZone is sent with every statement, so that the session's zone is known here.
	defaultZone = "UTC"
	// zoneProperty is what SET TIME ZONE sets.
	zoneProperty = "time_zone_id"
	wallLayout   = "2006-01-02 15:04:05.999999999"
)

// sessionZone converts timestamps, which each come in a zone of their own, to the session's zone.
// One goroutine at a time may use it.
type sessionZone struct {
	name string
	// loaded caches locations by name. It is bounded by the number of zones that Trino has.
	loaded map[string]*time.Location
}

// newSessionZone returns the zone of a statement with these headers.
func newSessionZone(header http.Header) *sessionZone {
	zone := &sessionZone{name: defaultZone, loaded: map[string]*time.Location{}}
	for _, entry := range header.Values(propertyHeader) {
		if value, isZone := strings.CutPrefix(entry, zoneProperty+"="); isZone {
			zone.name, _ = url.QueryUnescape(value) // Trino would have refused the statement.
		}
	}
	return zone
}

// location returns the zone of that name, which may be an offset such as +05:30.
func (z *sessionZone) location(name string) (*time.Location, error) {
	if location, ok := z.loaded[name]; ok {
		return location, nil
	}
	location, err := loadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%w; cast the column to VARCHAR", err)
	}
	z.loaded[name] = location
	return location, nil
}

func loadLocation(name string) (*time.Location, error) {
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	return time.LoadLocation(name)
}

// convert returns the session's wall time for a timestamp such as 2024-02-29 01:02:03.000 Europe/Paris.
func (z *sessionZone) convert(text string) (string, error) {
	lastSpace := strings.LastIndexByte(text, ' ')
	wallText := text[:max(lastSpace, 0)]
	zoneName := text[lastSpace+1:]
	if zoneName == z.name {
		return wallText, nil
	}
	wall, wallErr := time.Parse(wallLayout, wallText)
	source, sourceErr := z.location(zoneName)
	target, targetErr := z.location(z.name)
	if err := errors.Join(wallErr, sourceErr, targetErr); err != nil {
		return "", err
	}
	instant, ok := soleInstant(wall, source)
	if !ok {
		return "", fmt.Errorf("Trino sends it as %q, which does not name one instant as the clocks change then; "+
			"add AT TIME ZONE 'UTC'", text)
	}
	return instant.In(target).Format(wallLayout), nil
}

// soleInstant returns when the clocks of a zone show a wall time, which is given as if it were in UTC.
// ok is false if they skip that time, or show it twice.
func soleInstant(wall time.Time, zone *time.Location) (instant time.Time, ok bool) {
	// A change of the clocks is within a day of the wall time, whatever the offset. So both offsets are tried.
	var instants []time.Time
	for _, shift := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(shift).In(zone).Zone()
		candidate := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := candidate.In(zone).Zone(); actual == offset {
			instants = append(instants, candidate)
		}
	}
	if len(instants) == 0 {
		return time.Time{}, false
	}
	return instants[0], instants[0].Equal(instants[len(instants)-1])
}
