package hs2

import (
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func (c *connection) findSession(handle *tcli.TSessionHandle) (*session.Session, error) {
	return c.client.Session(decodeHandle(handle.SessionId))
}

func (c *connection) findOperation(handle *tcli.TOperationHandle) (*session.Operation, error) {
	return c.client.Operation(decodeHandle(handle.OperationId))
}

// decodeHandle converts a client's handle. One of the wrong size gets the zero secret, which opens nothing.
func decodeHandle(id *tcli.THandleIdentifier) session.Handle {
	var handle session.Handle
	copy(handle.ID[:], id.GUID)
	if len(id.GUID) == len(handle.ID) && len(id.Secret) == len(handle.Secret) {
		copy(handle.Secret[:], id.Secret)
	}
	return handle
}

func encodeHandle(handle session.Handle) *tcli.THandleIdentifier {
	return &tcli.THandleIdentifier{GUID: handle.ID[:], Secret: handle.Secret[:]}
}
