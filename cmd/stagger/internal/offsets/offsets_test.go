package offsets_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stagger/stagger/cmd/stagger/internal/offsets"
)

func TestMACsInStepsOfFour(t *testing.T) {
	macs := make([]string, 1000)
	for i := range macs {
		macs[i] = fmt.Sprintf("%012x", 0x246f28a00000+4*i)
	}
	for method, want := range map[offsets.Method][2]int{offsets.Auto: {17, 19}, offsets.Hash: {21, 35}, offsets.Modulo: {67, 67}, offsets.Balanced: {17, 17}} {
		s, err := offsets.Assign(macs, "", time.Minute, method)
		if err != nil || s.Peak() < want[0] || s.Peak() > want[1] || s.Floor() != 17 {
			t.Errorf("%s: peak %d, floor %d, error %v; want a peak in %v", method, s.Peak(), s.Floor(), err, want)
		}
	}
}

func TestBalancedReachesTheFloorInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.StringMatching(`[abAB]0?[0-9]{1,2}|00:00:00:00:00:0[0-9aA]`), 1, 300).Draw(t, "ids")
		window := time.Duration(rapid.IntRange(0, 20_000).Draw(t, "ms")) * time.Millisecond
		table := func(ids []string) []string {
			s, err := offsets.Assign(ids, "job", window, offsets.Balanced)
			if err != nil || s.Peak() != s.Floor() {
				t.Fatalf("peak %d, floor %d, error %v", s.Peak(), s.Floor(), err)
			}
			rows := make([]string, len(ids))
			for i, id := range ids {
				rows[i] = fmt.Sprint(id, " ", s.Offsets[i])
			}
			slices.Sort(rows)
			return rows
		}
		if a, b := table(ids), table(rapid.Permutation(ids).Draw(t, "shuffled")); !slices.Equal(a, b) {
			t.Fatalf("the order of rows moves members:\n%q\n%q", a, b)
		}
	})
}

func TestSpellingsOfAMACAreOneDevice(t *testing.T) {
	ids := []string{"24:6f:28:ab:cd:10", "246F.28AB.CD10", "24-6f-28-ab-cd-14"}
	for _, method := range []offsets.Method{offsets.Auto, offsets.Hash, offsets.Modulo, offsets.Balanced} {
		s, err := offsets.Assign(ids, "", time.Minute, method)
		if err != nil || s.Offsets[0] != s.Offsets[1] || s.Members() != 2 || len(s.Shared) != 1 {
			t.Errorf("%s: %+v, %v", method, s, err)
		}
	}
}

func TestSharedPhasesCountInThePeak(t *testing.T) {
	s, err := offsets.Assign([]string{"web-7", "db", "web-007", "WEB-7"}, "", time.Hour, offsets.Auto)
	if want := [][]string{{"WEB-7", "web-007", "web-7"}}; err != nil || !reflect.DeepEqual(s.Shared, want) || s.Peak() != 3 {
		t.Errorf("shared %q, peak %d, error %v", s.Shared, s.Peak(), err)
	}
}
