//go:build !unix

package cli

import "io/fs"

// restoreOwner has nothing to do where a file takes its rights from its folder.
func restoreOwner(string, fs.FileInfo) {}
