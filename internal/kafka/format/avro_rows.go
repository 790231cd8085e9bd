package format

import (
	"fmt"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
)

// This file plans how Avro fills the columns of a table, or the members of a ROW.

// row returns the step that fills columns by the names of a record's fields or a map's keys.
func (p *avroPlanner) row(s *avro.Schema, columns []Column) avroRowStep {
	switch s.Kind {
	case avro.Record:
		return p.record(s, columns)
	case avro.Map:
		return p.mapAsRow(s, columns)
	case avro.Union:
		branches := make([]avroRowStep, len(s.Branches))
		for i, branch := range s.Branches {
			branches[i] = p.row(branch, columns)
		}
		return func(r *avro.Reader, row int) error {
			branch, ok := r.Index(len(branches))
			if !ok {
				return r.Err()
			}
			return branches[branch](r, row)
		}
	}
	err := fmt.Errorf("expected an Avro record, whose fields fill the columns, but found %s", s)
	return func(*avro.Reader, int) error { return err }
}

// avroFill is a step, with the name of its column for errors.
type avroFill struct {
	read   avroStep
	column string
}

func (p *avroPlanner) record(s *avro.Schema, columns []Column) avroRowStep {
	members := p.added.Members(s)
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
	}
	// fills has a step for each written field, and then those for defaults, which read nothing of the message.
	fills := make([]avroFill, len(s.Fields))
	filled := 0
	for i, at := range p.env.matchNames(columns, names) {
		if at == noColumn {
			continue
		}
		filled++
		member := members[i]
		fill := avroFill{p.settled(member.Type, &columns[at]), columns[at].Name}
		switch {
		case member.Field == avro.FromDefault:
			fills = append(fills, fill.from(member.Default))
		case fills[member.Field].read == nil:
			fills[member.Field] = fill
		default:
			fills[member.Field] = fills[member.Field].andAgain(fill)
		}
	}
	return func(r *avro.Reader, row int) error {
		if !r.Spend(len(fills)) {
			return r.Err()
		}
		for i, fill := range fills {
			if fill.read == nil {
				r.Skip(s.Fields[i].Type)
			} else if err := fill.read(r); err != nil {
				return inField(fill.column, err)
			}
		}
		if filled == len(columns) || r.Err() != nil {
			return r.Err()
		}
		return fillMissing(columns, row, false)
	}
}

// from returns a fill that reads a default in place of the message.
func (f avroFill) from(encoded []byte) avroFill {
	return avroFill{column: f.column, read: func(r *avro.Reader) error {
		defer r.MoveTo(r.Position())
		r.MoveTo(avro.PositionOf(encoded))
		r.Spend(len(encoded) / 8)
		return f.read(r)
	}}
}

// andAgain returns a fill that reads one value twice, for a field whose old and new names are both columns.
func (f avroFill) andAgain(other avroFill) avroFill {
	return avroFill{column: f.column, read: func(r *avro.Reader) error {
		start := r.Position()
		if err := f.read(r); err != nil {
			return err
		}
		r.MoveTo(start)
		return other.read(r)
	}}
}

func (p *avroPlanner) mapAsRow(s *avro.Schema, columns []Column) avroRowStep {
	steps := make([]avroStep, len(columns))
	for i := range columns {
		steps[i] = p.settled(s.Items, &columns[i])
	}
	return func(r *avro.Reader, row int) error {
		entries := avro.SortEntries(r.Entries(s, nil))
		defer r.MoveTo(r.Position())
		names := make([]string, len(entries))
		for i, entry := range entries {
			names[i] = string(entry.Name)
		}
		for i, at := range p.env.matchNames(columns, names) {
			if at == noColumn {
				continue
			}
			r.MoveTo(entries[i].At)
			if err := steps[at](r); err != nil {
				return inField(columns[at].Name, err)
			}
		}
		return fillMissing(columns, row, false)
	}
}
