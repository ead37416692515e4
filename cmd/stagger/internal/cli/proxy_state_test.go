//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestProxyFindsItsStateFolder(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env   []string // with the home folder for %s
		flags []string
		want  string
	}{
		{nil, nil, ".local/state/stagger"},
		{[]string{"XDG_STATE_HOME=%s/xdg"}, nil, "xdg/stagger"},
		{[]string{"XDG_STATE_HOME=%s/xdg", "STATE_DIRECTORY=%s/unit:/second"}, nil, "unit"},
		{[]string{"STATE_DIRECTORY=%s/unit"}, []string{"--state", "mine"}, "mine"},
		{nil, []string{"--store", "memory"}, ""},
	} {
		p := newProxyChild(t)
		for _, variable := range c.env {
			p.env = append(p.env, fmt.Sprintf(variable, p.home))
		}
		p.start(append(c.flags, "--upstream", startOrigin(t, echo).url, "--limit", "300/d")...)
		p.get("/a").want(200, "/a")
		p.stop()
		top, files := must(os.ReadDir(p.home)), must(filepath.Glob(filepath.Join(p.home, c.want, "*.db")))
		if c.want == "" && len(top) > 0 || c.want != "" && (len(top) != 1 || len(files) == 0) {
			t.Errorf("%+v: the home folder has %v, and the state folder %v", c, top, files)
		}
	}
}

func TestProxyStartsWithoutAFolderIfNoLimitNeedsOne(t *testing.T) {
	t.Parallel()
	p := newProxyChild(t)
	p.env = []string{"HOME="}
	p.start("--upstream", startOrigin(t, echo).url, "--limit", "50/s").get("/a").want(200, "/a")
}

func TestProxyKeepsQuotaCopiesAndSlotsAcrossKills(t *testing.T) {
	t.Parallel()
	o, p := startOrigin(t, echo), newProxyChild(t)
	flags := []string{"--upstream", o.url, "--limit", "30/d", "--wake-period", "1h", "--queue", "0"}
	wake := func(device string) time.Time {
		sleep := must(time.ParseDuration(p.get("/0/0", "Stagger-Device", device).want(200, "/0/0").header.Get("Stagger-Sleep") + "s"))
		return time.Now().Add(sleep)
	}
	p.start(flags...)
	wake("takes the second of arrival")
	first := wake("lamp")
	p.stop()

	for start := range 3 {
		p.start(flags...)
		if moved := wake("lamp").Sub(first).Round(time.Minute) % time.Hour; moved != 0 {
			t.Errorf("the device has moved by %v", moved)
		}
		for i := range 30 {
			p.get(fmt.Sprint("/", start, "/", i))
		}
		p.signal(syscall.SIGKILL)
		_ = p.Wait()
	}
	if calls := len(o.Calls()); calls < 25 || calls > 30 {
		t.Errorf("the upstream got %d calls of 30 a day", calls)
	}
}
