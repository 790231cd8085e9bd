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

type field struct {
	Name string      `json:"name"`
	Type logicalType `json:"fieldType"`
}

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

func (t logicalType) cellType(plain, insideRow bool) cells.Type {
	// In JSON the gateway shifts an instant to the session's zone, except inside a ROW. There it keeps its Z, to say so.
	if t.Name == "TIMESTAMP_WITH_LOCAL_TIME_ZONE" && insideRow && !plain {
		return cells.Type{Kind: cells.String}
	}
	var members []cells.Member
	for _, member := range t.members() {
		members = append(members, cells.Member{Name: member.Name, Type: member.Type.cellType(plain, insideRow || t.Name == "ROW")})
	}
	mapped := mapType(t.Name, []int{t.Precision, t.Scale}, members)
	if mapped.Kind == cells.Binary && plain {
		mapped.Respell = hexToBase64
	}
	return mapped
}

// mapType takes the names of the REST API and those of DESCRIBE.
func mapType(name string, arguments []int, members []cells.Member) cells.Type {
	switch name {
	case "TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE", "TIMESTAMP_LTZ", "TIMESTAMP WITH LOCAL TIME ZONE":
		return cells.Type{Kind: cells.Timestamp}
	case "MULTISET":
		return cells.Standard("MAP", nil, append(members, cells.Member{Type: cells.Type{Kind: cells.Int}}))
	case "INTERVAL_YEAR_MONTH":
		return cells.Type{Kind: cells.String, Respell: spellMonths}
	case "INTERVAL_DAY_TIME":
		return cells.Type{Kind: cells.String, Respell: spellMilliseconds}
	}
	return cells.Standard(name, arguments, members)
}

func hexToBase64(literal string) (string, error) {
	raw, err := hex.DecodeString(strings.TrimSuffix(strings.TrimPrefix(literal, "x'"), "'"))
	return base64.StdEncoding.EncodeToString(raw), err
}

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
	return fmt.Sprintf("%s%d %02d:%02d:%02d.%03d", sign, seconds/86400, seconds/3600%24, seconds/60%60, seconds%60, ms%1000), err
}
