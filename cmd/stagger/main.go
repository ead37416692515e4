// Stagger keeps a fleet from hitting a server at the same moment.
// Run "stagger --help" for its commands.
package main

import (
	"os"

	"github.com/stagger/stagger/cmd/stagger/internal/cli"
)

func main() { os.Exit(cli.Main()) }
