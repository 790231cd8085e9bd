package gateway

import (
	"github.com/tailgate-sql/tailgate/session"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func sessionHandle(handle *tcli.TSessionHandle) session.Handle { return readHandle(handle.SessionId) }

func operationHandle(handle *tcli.TOperationHandle) session.Handle {
	return readHandle(handle.OperationId)
}

// readHandle gives a handle of the wrong size the zero secret, which opens nothing.
func readHandle(id *tcli.THandleIdentifier) session.Handle {
	var handle session.Handle
	copy(handle.ID[:], id.GUID)
	if len(id.GUID) == len(handle.ID) && len(id.Secret) == len(handle.Secret) {
		copy(handle.Secret[:], id.Secret)
	}
	return handle
}

func writeHandle(handle session.Handle) *tcli.THandleIdentifier {
	return &tcli.THandleIdentifier{GUID: handle.ID[:], Secret: handle.Secret[:]}
}
