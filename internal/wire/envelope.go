package wire

import (
	"context"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// Every call has its request in field 1 of its arguments, and its response in field 0 of its result.
const (
	requestField  = 1
	responseField = 0
)

// envelope is the one-field struct around a request or a response.
type envelope struct {
	id      int16
	content apache.TStruct
}

func (e *envelope) Read(ctx context.Context, p apache.TProtocol) error {
	found := false
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if kind == apache.STOP {
			break
		}
		if id == e.id && kind == apache.STRUCT {
			found = true
			err = e.content.Read(ctx, p)
		} else {
			err = apache.SkipDefaultDepth(ctx, p, kind)
		}
		if err != nil {
			return err
		}
	}
	if !found {
		return errors.New("the call has no request")
	}
	return nil
}

func (e *envelope) Write(ctx context.Context, p apache.TProtocol) error {
	if err := p.WriteFieldBegin(ctx, "", apache.STRUCT, e.id); err != nil {
		return err
	}
	if err := e.content.Write(ctx, p); err != nil {
		return err
	}
	return p.WriteFieldStop(ctx)
}
