package worker

import (
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// isPlain reports whether gob carries every part of a value of the type.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.Interface:
		return false
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() || !isPlain(field.Type) {
				return false
			}
		}
	}
	return true
}

// filled returns a struct none of whose plain fields is zero. Its text is not UTF-8.
func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func fill(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if isPlain(field.Type) {
				fill(value)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		fill(key)
		fill(element)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, element)
	case reflect.String:
		v.SetString("text\xff")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(7).Convert(t))
	}
}

// plainFields spells the plain fields of a struct.
func plainFields(of any) (text string) {
	for field, value := range reflect.ValueOf(of).Fields() {
		if isPlain(field.Type) {
			text += fmt.Sprintf("%s=%#v;", field.Name, value)
		}
	}
	return text
}

func TestEveryPlainFieldCrosses(t *testing.T) {
	t.Parallel()
	info := filled[engine.SessionInfo]()
	c := supervise(t, Options{}).connect(info)

	request := filled[engine.Request]()
	request.SQL = "echo"
	echo, err := readAll(t.Context(), c.start(request))
	testkit.Must(t, err)
	testkit.Equal(t, echo, plainFields(info)+plainFields(request))

	testkit.Equal(t, c.start(c.request("filled-info")).Info(), filled[engine.ResultInfo]())

	_, err = c.try(t.Context(), "filled-error")
	failure, _ := errors.AsType[*engine.Error](err)
	testkit.Equal(t, failure, new(filled[engine.Error]()))

	var progress atomic.Pointer[engine.Progress]
	var meter engine.Meter
	request = c.request("meter orders")
	request.Progress = func(reported engine.Progress) { progress.Store(&reported) }
	request.Meter = func(string) *engine.Meter { return &meter }
	c.start(request)
	testkit.Eventually(t, "the meter has its readings", func() bool { return meter.Lag.Load() == 3 })
	testkit.Equal(t, []int64{meter.Rows.Load(), meter.Skipped.Load(), meter.Late.Load()}, []int64{1, 2, 4})
	testkit.Equal(t, progress.Load(), new(filled[engine.Progress]()))
}

// The other fields cross by code of their own. A new one needs such code in packages link, child and worker,
// and only then a place in this list.
func TestNoOtherFieldIsForgotten(t *testing.T) {
	var others []string
	for _, crossing := range []any{
		engine.SessionInfo{}, engine.Request{}, engine.Progress{}, engine.ResultInfo{}, engine.Error{}, engine.Filter{},
		engine.Schema{}, engine.Table{}, engine.Column{}, engine.Function{}, engine.Key{},
	} {
		for field := range reflect.TypeOf(crossing).Fields() {
			if !field.IsExported() || !isPlain(field.Type) {
				others = append(others, field.Name)
			}
		}
	}
	testkit.Equal(t, others, []string{"MayUseTopic", "Log", "Progress", "Meter", "Schema", "Cause", "Type"})

	// These are taken apart whole.
	var all []string
	for _, crossing := range []reflect.Type{reflect.TypeFor[engine.Batch](), reflect.TypeFor[engine.Meter]()} {
		for field := range crossing.Fields() {
			all = append(all, field.Name)
		}
	}
	testkit.Equal(t, all, []string{"Rows", "Changes", "Rows", "Skipped", "Lag", "Late"})
}
