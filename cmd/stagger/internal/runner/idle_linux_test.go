package runner

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyUnchangedFilePagesAreUnmapped(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7 /opt/my tools/stagger
Anonymous:             0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 fe:00 7 /relocated
Anonymous:            16 kB
3000-4000 rw-p 00002000 fe:00 7 /writable
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
5000-6000 r-xp 00000000 00:00 0 [vdso]
Anonymous:             0 kB
`
	if got, want := cleanMappings(smaps), []mapping{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func FuzzCleanMappings(f *testing.F) {
	f.Add("1000-2000 r-xp 0 fe:00 7 /x\nAnonymous: 0 kB\n")
	f.Fuzz(func(t *testing.T, smaps string) {
		if clean := cleanMappings(smaps); len(clean) > 0 && !strings.Contains(smaps, "Anonymous:") {
			t.Errorf("%x is not known to be unchanged", clean)
		}
	})
}
