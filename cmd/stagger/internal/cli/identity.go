package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/stagger/stagger"
)

// ownID returns this machine's ID: the --id flag's value, else STAGGER_ID,
// else HostID. A blank one counts as unset, or the fleet would share a phase.
func ownID(flag string) string {
	if id := cmp.Or(strings.TrimSpace(flag), strings.TrimSpace(os.Getenv("STAGGER_ID"))); id != "" {
		return id
	}
	return stagger.HostID()
}
