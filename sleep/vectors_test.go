package sleep_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/sleep"
)

// A vector is a row of the table for device makers.
type vector struct{ row, mac, windowMS, offsetMS string }

func readManual(t *testing.T) (vectors []vector) {
	t.Helper()
	page, err := os.ReadFile("../docs/devices.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("\\| `([0-9a-f:]{17})` \\| (\\d+) \\| `\\w+` \\| (\\d+) \\| \\d+ \\|")
	for _, m := range rows.FindAllStringSubmatch(string(page), -1) {
		vectors = append(vectors, vector{m[0], m[1], m[2], m[3]})
	}
	if len(vectors) == 0 {
		t.Fatal("the page has no test vectors")
	}
	return vectors
}

func TestPublishedVectors(t *testing.T) {
	for _, v := range readManual(t) {
		mac, _ := stagger.ParseMAC(v.mac)
		ms, _ := strconv.Atoi(v.windowMS)
		window := time.Duration(ms) * time.Millisecond
		got := fmt.Sprintf("| `%s` | %d | `0x%016X` | %d | %d |", v.mac, ms, stagger.PhaseOf(v.mac, ""),
			sleep.Offset(mac, window).Milliseconds(), sleep.Modulo(mac, window).Milliseconds())
		if got != v.row {
			t.Errorf("got\n%s, the page has\n%s", got, v.row)
		}
	}
}

func TestPublishedCFunction(t *testing.T) {
	compiler := testenv.Program(t, "cc", "gcc", "clang")
	var calls strings.Builder
	for _, v := range readManual(t) {
		fmt.Fprintf(&calls, "assert(stagger_offset_ms((uint8_t[]){0x%s}, %s) == %s);\n", strings.ReplaceAll(v.mac, ":", ", 0x"), v.windowMS, v.offsetMS)
	}
	program := filepath.Join(t.TempDir(), "vectors.exe")
	compile := exec.Command(compiler, "-std=c99", "-Wall", "-Wextra", "-Werror", "-I../firmware", "-o", program, "-x", "c", "-")
	compile.Stdin = strings.NewReader("#include <assert.h>\n#include <stagger.h>\nint main(void) {\n" + calls.String() + "}\n")
	for _, cmd := range []*exec.Cmd{compile, exec.Command(program)} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
}
