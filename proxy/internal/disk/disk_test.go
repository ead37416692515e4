package disk_test

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stagger/stagger/proxy/internal/disk"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var quiet = slog.New(slog.DiscardHandler)

func TestEachOwnerHasAPrivateFileAndFindsItAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	for _, want := range [][2]string{{"", ""}, {"first", "second"}} {
		var files [2]*disk.File
		for i, text := range []string{"first", "second"} {
			files[i] = must(must(disk.Open(dir, quiet)).Own("a"))
			if got := must(disk.Load[string](files[i], "key")); got != want[i] {
				t.Errorf("owner %d found %q, want %q", i, got, want[i])
			}
			must(0, disk.Store(files[i], "key", text))
		}
		files[0].Close()
		files[1].Close()
	}
	for _, path := range append(must(filepath.Glob(filepath.Join(dir, "*"))), dir) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestSharedFileIsUsedInTurn(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	counts := make([]int, 20)
	for i := range counts {
		wg.Go(func() {
			must(0, must(disk.Open(dir, quiet)).Share("count").Use(func(f *disk.File) error {
				n := must(disk.Load[int](f, "n"))
				counts[n] = i + 1
				return disk.Store(f, "n", n+1)
			}))
		})
	}
	if wg.Wait(); counts[len(counts)-1] == 0 {
		t.Errorf("some read the same count: %v", counts)
	}
}

func TestDamageIsReportedAndTheFileStartsAfresh(t *testing.T) {
	noise := func(b []byte) { _, _ = rand.NewChaCha8([32]byte{}).Read(b) }
	page := os.Getpagesize()
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return nil },
		"cut short":   func(b []byte) []byte { return b[:2*page] },
		"overwritten": func(b []byte) []byte { noise(b); return b },
		"its pages":   func(b []byte) []byte { noise(b[2*page:]); return b },
		"one digit":   func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("1234567"), []byte("1234560")) },
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			dir := t.TempDir()
			folder := must(disk.Open(dir, slog.New(slog.NewTextHandler(&log, nil))))
			f := must(folder.Own("a"))
			must(0, disk.Store(f, "n", 1234567))
			f.Close()
			path := filepath.Join(dir, "a.0.v1.db")
			must(0, os.WriteFile(path, damage(must(os.ReadFile(path))), 0o600))

			f = must(folder.Own("a"))
			defer f.Close()
			if n, _ := disk.Load[int](f, "n"); n != 0 || f.DamagedAt().IsZero() || !strings.Contains(log.String(), "damaged") {
				t.Errorf("read %d, damaged at %v, with the log %q", n, f.DamagedAt(), log.String())
			}
			if must(0, disk.Store(f, "n", 7)); must(disk.Load[int](f, "n")) != 7 {
				t.Error("the new file does not work")
			}
		})
	}
}
