package flink

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/internal/cells"
)

// logicalType is a type as the gateway describes it.
type logicalType struct {
	Name      string       `json:"type"`
	Precision int          `json:"precision"`
	Scale     int          `json:"scale"`
	Element   *logicalType `json:"elementType"`
	Key       *logicalType `json:"keyType"`
	Value     *logicalType `json:"valueType"`
	Fields    []field      `json:"fields"`
}

// field is a member of a nested type. Only those of a ROW have names.
type field struct {
	Name string      `json:"name"`
	Type logicalType `json:"fieldType"`
}

// members returns a ROW's fields, an ARRAY's or a MULTISET's element, or a MAP's key and value.
func (t logicalType) members() []field {
	members := slices.Clone(t.Fields)
	for _, member := range []*logicalType{t.Element, t.Key, t.Value} {
		if member != nil {
			members = append(members, field{Type: *member})
		}
	}
	return members
}

// holdsText reports whether a value can hold the commas and brackets that plain text does not escape.
func (t logicalType) holdsText() bool {
	return slices.Contains([]string{"CHAR", "VARCHAR", "RAW", "VARIANT"}, t.Name) ||
		slices.ContainsFunc(t.members(), func(member field) bool { return member.Type.holdsText() })
}

// cellType returns the type that clients see for this one, when its values come in the given format.
func (t logicalType) cellType(format rowFormat, insideRow bool) cells.Type {
	// In JSON the gateway shifts an instant to the session's zone, except inside a ROW.
	// There it stays a string with its Z, to say so.
	if t.Name == "TIMESTAMP_WITH_LOCAL_TIME_ZONE" && insideRow && format == jsonRows {
		return cells.Type{Kind: cells.String}
	}
	var members []cells.Member
	for _, member := range t.members() {
		memberType := member.Type.cellType(format, insideRow || t.Name == "ROW")
		members = append(members, cells.Member{Name: member.Name, Type: memberType})
	}
	mapped := mapType(t.Name, []int{t.Precision, t.Scale}, members)
	if mapped.Kind == cells.Binary && format == plainRows {
		mapped.Respell = hexToBase64
	}
	return mapped
}

// mapType is the cells.Mapping for Flink's types, under the names of the REST API and those of DESCRIBE.
func mapType(name string, arguments []int, members []cells.Member) cells.Type {
	switch name {
	case "TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE",
		"TIMESTAMP_LTZ", "TIMESTAMP WITH LOCAL TIME ZONE":
		return cells.Type{Kind: cells.Timestamp}
	case "MULTISET":
		count := cells.Member{Type: cells.Type{Kind: cells.Int}}
		return cells.Standard("MAP", nil, append(members, count))
	case "INTERVAL_YEAR_MONTH":
		return cells.Type{Kind: cells.String, Respell: spellMonths}
	case "INTERVAL_DAY_TIME":
		return cells.Type{Kind: cells.String, Respell: spellMilliseconds}
	}
	return cells.Standard(name, arguments, members)
}

// hexToBase64 turns plain text's x'ff' into JSON's /w==.
func hexToBase64(literal string) (string, error) {
	raw, err := hex.DecodeString(strings.TrimSuffix(strings.TrimPrefix(literal, "x'"), "'"))
	return base64.StdEncoding.EncodeToString(raw), err
}

// cutSign splits the sign off an interval. It drops a plus.
func cutSign(text string) (sign, rest string) {
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		return "-", rest
	}
	return "", strings.TrimPrefix(text, "+")
}

// spellMonths makes Hive's 1-2 of JSON's 14, or of plain text's +1-02.
func spellMonths(text string) (string, error) {
	sign, text := cutSign(text)
	if years, months, isSpelled := strings.Cut(text, "-"); isSpelled {
		return sign + years + "-" + strings.TrimPrefix(months, "0"), nil
	}
	months, err := strconv.ParseUint(text, 10, 64)
	return fmt.Sprintf("%s%d-%d", sign, months/12, months%12), err
}

// spellMilliseconds makes 1 02:03:04.500 of JSON's 93784500, or of plain text's +1 02:03:04.500.
func spellMilliseconds(text string) (string, error) {
	sign, text := cutSign(text)
	if strings.Contains(text, " ") {
		return sign + text, nil
	}
	ms, err := strconv.ParseUint(text, 10, 64)
	seconds := ms / 1000
	minutes := seconds / 60
	hours := minutes / 60
	return fmt.Sprintf("%s%d %02d:%02d:%02d.%03d", sign, hours/24, hours%24, minutes%60, seconds%60, ms%1000), err
}
