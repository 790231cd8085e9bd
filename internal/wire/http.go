package wire

import (
	"io"
	"net/http"
	"strconv"
)

// AcceptHTTP returns a connection that holds the request's one call.
// The request's context takes the place of WatchPeer.
func AcceptHTTP(w http.ResponseWriter, r *http.Request) *ServerConn {
	exchange := &httpExchange{ResponseController: http.NewResponseController(w), ReadCloser: r.Body, response: w}
	c := newServerConn(newTransport(exchange))
	c.isHTTP = true
	// net/http would otherwise read on in the body before it sends the reply.
	c.onRefusal = func() { w.Header().Set("Connection", "close") }
	return c
}

// httpExchange makes a socket of an HTTP request and its response. The response's body must come in one write.
type httpExchange struct {
	*http.ResponseController
	io.ReadCloser
	response http.ResponseWriter
}

func (e *httpExchange) Write(message []byte) (int, error) {
	e.response.Header().Set("Content-Type", "application/x-thrift")
	e.response.Header().Set("Content-Length", strconv.Itoa(len(message)))
	n, err := e.response.Write(message)
	if err != nil {
		return n, err
	}
	return n, e.Flush()
}
