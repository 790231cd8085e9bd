// Package hostport judges network addresses as they are written, without looking a name up.
package hostport

import (
	"fmt"
	"net"
	"strconv"
)

// Split returns the parts of HOST:PORT. It fails unless the port is a number. The host may be empty.
func Split(address string) (host string, port uint16, err error) {
	host, digits, _ := net.SplitHostPort(address) // An error leaves no digits, which fails below.
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, malformed(address)
	}
	return host, uint16(number), nil
}

func malformed(address string) error { return fmt.Errorf("want HOST:PORT, not %q", address) }

// Check fails unless an address can be dialled: it needs both a host and a port's number.
func Check(address string) error {
	if host, _, _ := Split(address); host == "" {
		return malformed(address)
	}
	return nil
}

// IsLoopback reports whether a host, given without a port, is this machine as only this machine can reach it.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
