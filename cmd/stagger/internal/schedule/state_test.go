package schedule

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustOpen(t *testing.T, path string) *stateFile {
	t.Helper()
	s, err := openState(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	return s
}

// version1 is a file as the first release wrote it.
const version1 = `{"version":1,"last_slot":"2025-03-09T02:00:00Z"}` + "\n"

func TestStateVersion1(t *testing.T) {
	slot := instant("2025-03-09T03:00:00+01:00")
	edited := "\uFEFF{\r\n \"note\": \"x\",\r\n \"version\": 1,\r\n \"last_slot\": \"2025-03-09T03:00:00+01:00\"\r\n}"
	for _, text := range []string{version1, edited} {
		if s := mustOpen(t, writeFile(t, text)); !s.last.LastSlot.Equal(slot) {
			t.Errorf("read %v from %q", s.last, text)
		}
	}
	for _, path := range []string{writeFile(t, ""), filepath.Join(t.TempDir(), "new", "state")} {
		if err := mustOpen(t, path).save(slot, 0); err != nil {
			t.Fatal(err)
		}
		if text, _ := os.ReadFile(path); string(text) != version1 {
			t.Errorf("wrote %q", text)
		}
	}
}

func TestSaveKeepsALinkAndTheMode(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err) // Windows may forbid it
	}
	s := mustOpen(t, link)
	if err := errors.Join(os.Chmod(target, 0o666), s.save(time.Now(), 0)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(target); err != nil || info.Size() == 0 || info.Mode() != 0o666 {
		t.Errorf("the link's target is %v, %v", info, err)
	}
}

func TestDamagedStateIsKept(t *testing.T) {
	for text, want := range map[string]string{
		version1[:20]:                       "is damaged",
		"\x00\x00":                          "is damaged",
		`{"name":"another program's"}`:      "is damaged",
		`{"version":1}`:                     "is damaged",
		`{"version":2,"last_slot":[]}`:      "newer stagger",
		strings.Repeat(" ", maxStateSize+1): "not a state file",
	} {
		path := writeFile(t, text)
		if _, err := openState(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.30q: got %v, want %q and the path", text, err, want)
		}
		if kept, _ := os.ReadFile(path); string(kept) != text {
			t.Errorf("%.30q became %.30q", text, kept)
		}
	}
}

func TestLockOutlivesSavesAndFollowsLinks(t *testing.T) {
	path := writeFile(t, version1)
	first := mustOpen(t, path)
	if err := first.save(time.Now(), 0); err != nil {
		t.Fatal(err)
	}
	if os.Symlink(path, path+".link") == nil { // Windows may forbid it
		path += ".link"
	}
	if _, err := openState(path); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second copy got %v", err)
	}
	first.close()
	mustOpen(t, path)
}

func TestLockThatOutlivesItsOwnerForAMomentIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.json")
		time.AfterFunc(20*time.Millisecond, mustOpen(t, path).close)
		mustOpen(t, path)
	})
}
