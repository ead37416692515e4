package slots_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/slots"
)

func onDisk(t *testing.T, dir string) *table {
	log := slog.New(slog.DiscardHandler)
	folder, err := disk.Open(dir, log)
	if err != nil {
		t.Fatal(err)
	}
	return open(t, period, slots.Config{MaxDevices: 1e6, Disk: folder})
}

// snapshot returns a folder as a kill would leave it.
func snapshot(t *testing.T, dir string) string {
	synctest.Wait()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestSlotsOutlastAStopAndAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, ids, wakes := t.TempDir(), randomIDs(2000), map[string]time.Time{}
		first := onDisk(t, dir)
		for _, id := range ids {
			wakes[id] = time.Now().Add(first.Sleep(id, time.Now(), 0))
		}
		time.Sleep(2 * time.Second)
		killed := snapshot(t, dir)
		first.close()

		time.Sleep(8 * time.Hour)
		for _, dir := range []string{dir, killed} {
			table := onDisk(t, dir)
			for _, id := range slices.Backward(ids) {
				if moved := time.Now().Add(table.Sleep(id, time.Now(), 0)).Sub(wakes[id]) % period; moved != 0 {
					t.Fatalf("%s has moved by %v", id, moved)
				}
			}
		}
	})
}

func TestDevicesThatDoNotComeBackAfterARestartAreOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		table := onDisk(t, dir)
		for _, id := range []string{"gone", "gone after one more wake", "asleep for the night"} {
			table.Sleep(id, time.Now(), 0)
		}
		time.Sleep(period)
		table.Sleep("asleep for the night", time.Now(), 8*time.Hour)
		table.close()

		table = onDisk(t, dir)
		table.Sleep("gone after one more wake", time.Now(), 0)
		time.Sleep(time.Hour + 3*period)
		if got := table.count(time.Now()); got.Devices != 3 || got.Overdue != 2 {
			t.Errorf("got %+v, want 2 of 3 overdue", got)
		}
	})
}

func TestKnownDevicesCostNoWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		table := onDisk(t, dir)
		var contents []string
		for range 3 {
			table.Sleep("lamp", time.Now(), 0)
			time.Sleep(period)
			content, err := os.ReadFile(filepath.Join(dir, "slots--300.v1.db"))
			if contents = append(contents, string(content)); err != nil {
				t.Fatal(err)
			}
		}
		if len(slices.Compact(contents)) != 1 {
			t.Error("the file has changed")
		}
	})
}

func TestAbsentDevicesLeaveTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		table := onDisk(t, dir)
		table.Sleep("gone", time.Now(), 0)
		time.Sleep(4 * period)
		table.Sleep("new", time.Now(), 0)
		table.close()
		if got := onDisk(t, dir).count(time.Now()).Devices; got != 1 {
			t.Errorf("%d slots came back, want 1", got)
		}
	})
}
