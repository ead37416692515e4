package test

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stagger/stagger/internal/testenv"
)

// The folder is installed as an Arduino library, as the manual says. An AVR has
// an int of 16 bits, and a C library whose time counts from 2000.
func TestSameWakesOnAVRAsAnArduinoLibrary(t *testing.T) {
	builder, simulator := testenv.Program(t, "arduino-builder"), testenv.Program(t, "simavr")
	lives := []*life{realWeek(t, 0, spring)}
	for seed := range uint64(11) {
		lives = append(lives, randomLife(seed, 25, berlin))
	}

	libraries, sketch, build := t.TempDir(), t.TempDir(), t.TempDir()
	if err := os.CopyFS(filepath.Join(libraries, "stagger"), os.DirFS("..")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"replay.ino", "replay.h"} {
		write(t, filepath.Join(sketch, name), read(t, "testdata/"+name))
	}
	table := strings.TrimPrefix(fmt.Sprintf("%#v", encode(lives)), "[]byte")
	write(t, filepath.Join(sketch, "lives.h"), "const uint8_t lives[] PROGMEM = "+table+";\n")

	messages := run(t, "", builder, "-compile", "-fqbn", "arduino:avr:mega:cpu=atmega2560", "-warnings", "all",
		"-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin",
		"-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=17", // Debian's core needs it, and its compiler lacks it
		"-libraries", libraries, "-build-path", build, filepath.Join(sketch, "replay.ino"))
	if regexp.MustCompile(`stagger\.h:.*warning|WARNING: .*stagger`).MatchString(messages) {
		t.Errorf("the library builds with warnings:\n%s", messages)
	}

	var wakes []byte
	printed := run(t, "", simulator, "-m", "atmega2560", "-f", "16000000", filepath.Join(build, "replay.ino.elf"))
	for _, line := range regexp.MustCompile(`<([0-9A-F]+)>`).FindAllStringSubmatch(printed, -1) {
		decision, err := hex.DecodeString(line[1])
		if err != nil {
			t.Fatal(err)
		}
		wakes = append(wakes, decision...)
	}
	compare(t, lives, wakes)
}
