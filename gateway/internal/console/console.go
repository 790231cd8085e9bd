// Package console is the web page of the admin port.
// Its files are served as they are written, so building the server needs no other tool.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the files. They hold no data, so they need no login.
func Handler() http.Handler {
	static, _ := fs.Sub(files, "static") // It is embedded.
	return http.FileServerFS(static)
}
