package trino

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
)

// signature is a type as a page describes it.
// It also stands for a field of a row, which has only FieldName and FieldType.
type signature struct {
	RawType string `json:"rawType"`
	// Arguments are numbers, types or fields.
	Arguments []struct {
		Value jsontext.Value `json:"value"`
	} `json:"arguments"`

	FieldName struct {
		Name string `json:"name"`
	} `json:"fieldName"`
	FieldType *signature `json:"typeSignature"`
}

// readColumns reads a page's description of its columns.
func readColumns(description jsontext.Value, zone *sessionZone) ([]cells.Member, error) {
	unreadable := func(err error) error {
		return engine.Errorf(engine.Internal, "Trino's description of the columns cannot be read: %w", err)
	}
	var columns []struct {
		Name string    `json:"name"`
		Type signature `json:"typeSignature"`
	}
	if err := json.Unmarshal(description, &columns, cells.Lenient); err != nil {
		return nil, unreadable(err)
	}
	members := make([]cells.Member, len(columns))
	for i, column := range columns {
		cellType, err := column.Type.cellType(zone)
		if err != nil {
			return nil, unreadable(err)
		}
		members[i] = cells.Member{Name: column.Name, Type: cellType}
	}
	return members, nil
}

// cellType returns the type that clients see for this one.
func (s *signature) cellType(zone *sessionZone) (cells.Type, error) {
	var numbers []int
	var members []cells.Member
	for i, argument := range s.Arguments {
		if number, err := strconv.Atoi(string(argument.Value)); err == nil {
			numbers = append(numbers, number)
			continue
		}
		if argument.Value.Kind() != '{' {
			continue
		}
		member, err := readMember(argument.Value, i, zone)
		if err != nil {
			return cells.Type{}, err
		}
		members = append(members, member)
	}
	return zone.mapType(strings.ToUpper(s.RawType), numbers, members), nil
}

// readMember reads an argument that is a type or a field. One without a name is named after its index.
func readMember(argument jsontext.Value, index int, zone *sessionZone) (cells.Member, error) {
	var member signature
	if err := json.Unmarshal(argument, &member, cells.Lenient); err != nil {
		return cells.Member{}, err
	}
	memberType := &member
	if member.FieldType != nil {
		memberType = member.FieldType
	}
	cellType, err := memberType.cellType(zone)
	name := cmp.Or(member.FieldName.Name, "field"+strconv.Itoa(index))
	return cells.Member{Name: name, Type: cellType}, err
}

// mapType is cells.Standard, with zoned timestamps as the session's wall time.
func (z *sessionZone) mapType(name string, arguments []int, members []cells.Member) cells.Type {
	if name != "TIMESTAMP WITH TIME ZONE" {
		return cells.Standard(name, arguments, members)
	}
	t := cells.Standard("TIMESTAMP", arguments, nil)
	if t.Kind == cells.Timestamp {
		t.Respell = z.convert
	}
	return t
}
