//go:build !unix

package htpasswd

import "os"

func copyOwner(*os.File, os.FileInfo) error { return nil }
