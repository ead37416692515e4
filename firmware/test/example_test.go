package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stagger/stagger/internal/testenv"
)

const sketch = "../examples/wake/wake.ino"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestArduinoCodeCompiles(t *testing.T) {
	compiler := testenv.Program(t, "g++")
	sources := []string{sketch}
	for _, page := range []string{"fleet.md", "firmware.md"} {
		blocks := regexp.MustCompile("(?ms)^```cpp\n(.*?)^```$").FindAllStringSubmatch(read(t, "../../docs/"+page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no C++", page)
		}
		for _, block := range blocks {
			source := filepath.Join(t.TempDir(), page)
			if err := os.WriteFile(source, []byte(block[1]), 0o600); err != nil {
				t.Fatal(err)
			}
			sources = append(sources, source)
		}
	}
	for _, standard := range []string{"gnu++11", "gnu++2b"} { // of arduino-esp32 2 and 3
		flags := strings.Fields("-fsyntax-only -Wall -Wextra -Wno-missing-field-initializers -Werror " +
			"-I.. -I../examples/wake -Itestdata/arduino -include Arduino.h -x c++ -std=" + standard)
		run(t, "", compiler, append(flags, sources...)...)
	}
}

func TestManualShowsTheSketchOfAtMost25Lines(t *testing.T) {
	code := read(t, sketch)
	if lines := len(regexp.MustCompile(`(?m)^ *[^ /\n]`).FindAllString(code, -1)); lines > 25 {
		t.Errorf("the sketch has %d lines of code", lines)
	}
	if !strings.Contains(read(t, "../../docs/firmware.md"), code) {
		t.Error("firmware.md shows another sketch")
	}
}

func TestPackageFilesAgree(t *testing.T) {
	var library struct{ Version string }
	if err := json.Unmarshal([]byte(read(t, "../library.json")), &library); err != nil {
		t.Fatal(err)
	}
	for path, line := range map[string]string{
		"../library.properties": "version=" + library.Version + "\n",
		"../idf_component.yml":  `version: "` + library.Version + "\"\n",
	} {
		if !strings.Contains(read(t, path), line) {
			t.Errorf("%s lacks %q", path, line)
		}
	}
}
