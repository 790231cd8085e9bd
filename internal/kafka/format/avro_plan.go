package format

import (
	"fmt"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// avroStep reads one value into its column. It returns an error for a value that does not fit, and may then have
// read and appended any part of it. A fault of the encoding is left in the reader.
type avroStep func(r *avro.Reader) error

// avroRowStep is an avroStep that gives each of some columns a value, when they have row values so far.
type avroRowStep func(r *avro.Reader, row int) error

// avroPlanner makes the steps that read the types of one schema into columns. This file has the nested types, and
// avro_rows.go and avro_scalars.go the rest.
//
// A recursive schema needs no care, since each step goes deeper into a column.
type avroPlanner struct {
	env   Env
	added avro.Evolution
	// steps has those made so far, since nested unions can lead to one pair in very many ways.
	steps map[avroPair]avroStep
}

type avroPair struct {
	written *avro.Schema
	column  *Column
}

func newAvroPlanner(env Env, added avro.Evolution) *avroPlanner {
	return &avroPlanner{env: env, added: added, steps: map[avroPair]avroStep{}}
}

// settled is value, but makes NULL of a value that does not fit, if the table allows that.
func (p *avroPlanner) settled(s *avro.Schema, c *Column) avroStep {
	read := p.value(s, c)
	if c.OnBadValue == nil {
		return read
	}
	return func(r *avro.Reader) error {
		start, row := r.Position(), c.Values.Len()
		err := read(r)
		if err == nil {
			return nil
		}
		r.MoveTo(start)
		r.Skip(s)
		if r.Err() != nil {
			return r.Err()
		}
		return c.settle(row, err)
	}
}

// value returns the step that reads a type into a column.
func (p *avroPlanner) value(s *avro.Schema, c *Column) avroStep {
	pair := avroPair{s, c}
	if p.steps[pair] == nil {
		p.steps[pair] = p.newStep(s, c)
	}
	return p.steps[pair]
}

func (p *avroPlanner) newStep(s *avro.Schema, c *Column) avroStep {
	hasEntries := s.Kind == avro.Record || s.Kind == avro.Map
	switch kind := c.Type.Kind; {
	case s.Kind == avro.Null:
		return func(*avro.Reader) error { return c.appendNull() }
	case s.Kind == avro.Union:
		return p.union(s, c)
	case kind == sqltype.List && s.Kind == avro.Array:
		return p.list(s, c)
	case kind == sqltype.Map && hasEntries:
		return p.entries(s, c)
	case kind == sqltype.Struct && hasEntries:
		read := p.row(s, c.Children)
		return func(r *avro.Reader) error { return endNested(c, read(r, c.Values.Len())) }
	case kind == sqltype.String && (hasEntries || s.Kind == avro.Array):
		return p.jsonText(s, c)
	case kind.IsNested():
		return avroMismatch(s, c)
	}
	return p.scalar(s, c)
}

// endNested ends a nested value, unless reading its contents has failed.
func endNested(c *Column, err error) error {
	if err == nil {
		c.Values.EndRow()
	}
	return err
}

// avroMismatch returns the step for a type of which no value fits the column. The schema is still of use, since the
// type may be a branch that no message takes.
func avroMismatch(s *avro.Schema, c *Column) avroStep {
	err := fmt.Errorf("the Avro type %s cannot be read as %.80s", s, c.Type.SQL())
	return func(*avro.Reader) error { return err }
}

func (p *avroPlanner) union(s *avro.Schema, c *Column) avroStep {
	hasSeveralTypes := s.WithoutNull() == s
	branches := make([]avroStep, len(s.Branches))
	for i, branch := range s.Branches {
		if hasSeveralTypes && c.Type.Kind == sqltype.String && isPlainAvroBytes(branch) {
			branches[i] = avroTextOrBase64(branch, c)
		} else {
			branches[i] = p.value(branch, c)
		}
	}
	return func(r *avro.Reader) error {
		branch, ok := r.Index(len(branches))
		if !ok {
			return r.Err()
		}
		return branches[branch](r)
	}
}

func (p *avroPlanner) list(s *avro.Schema, c *Column) avroStep {
	readItem := p.settled(s.Items, &c.Children[0])
	return func(r *avro.Reader) error {
		for range r.Items {
			if err := readItem(r); err != nil {
				return err
			}
		}
		c.Values.EndRow()
		return nil
	}
}

// entries reads a map or a record into a MAP, in the order of the keys.
func (p *avroPlanner) entries(s *avro.Schema, c *Column) avroStep {
	steps := map[*avro.Schema]avroStep{}
	if s.Kind == avro.Map {
		steps[s.Items] = p.settled(s.Items, &c.Children[1])
	}
	for _, member := range p.added.Members(s) {
		steps[member.Type] = p.settled(member.Type, &c.Children[1])
	}
	return func(r *avro.Reader) error {
		entries := avro.SortEntries(r.Entries(s, p.added))
		defer r.MoveTo(r.Position())
		for _, entry := range entries {
			c.Children[0].Values.AppendBytes(entry.Name)
			r.MoveTo(entry.At)
			if err := steps[entry.Type](r); err != nil {
				return err
			}
		}
		c.Values.EndRow()
		return nil
	}
}
