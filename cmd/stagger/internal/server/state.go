package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/stagger/stagger/proxy"
)

// defaultState returns the state folder for a user who has named none.
func defaultState() (string, error) {
	if folders := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(folders) > 0 { // from systemd
		return folders[0], nil
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "stagger"), nil
	}
	if runtime.GOOS == "windows" {
		base, err := os.UserCacheDir() // %LocalAppData%
		return filepath.Join(base, "stagger"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "stagger"), err
}

// openProxy starts the proxy and notes its state folder. One that the user has
// named must work. The default one may be missing, as long as no limit needs it.
func (s *server) openProxy(c proxy.Config) error {
	open := func(folder string) (err error) {
		c.State, s.state = folder, folder
		s.proxy, err = proxy.New(c)
		return err
	}
	switch {
	case c.Store == "memory":
		return open("")
	case c.State != "":
		return open(c.State)
	}

	folder, cause := defaultState()
	if cause == nil {
		if cause = open(folder); !isAboutState(cause) {
			return cause
		}
	}
	err := open("")
	if isAboutState(err) {
		return fmt.Errorf("a restart would spend the limit again, since there is no state folder (%w); "+
			"name a writable one with --state DIR, or accept that with --store memory", cause)
	}
	if err == nil {
		s.log.Warn("running without a state folder; name one with --state", "error", cause)
	}
	return err
}

func isAboutState(err error) bool {
	fault, ok := errors.AsType[*proxy.ConfigError](err)
	return ok && fault.Path == "state"
}
