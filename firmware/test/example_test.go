package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagger/stagger/internal/testenv"
)

const sketch = "../examples/wake/wake.ino"

// ESP-IDF builds with -Wall and -Wextra, and turns a few of their warnings off. Here none is.
var arduinoESP32 = strings.Fields("-Wall -Wextra -Werror -I.. -I../examples/wake -Itestdata/arduino -include Arduino.h -x c++")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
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
			write(t, source, block[1])
			sources = append(sources, source)
		}
	}
	for _, standard := range []string{"gnu++11", "gnu++2b"} { // of arduino-esp32 2 and 3
		run(t, "", compiler, slices.Concat(arduinoESP32, []string{"-fsyntax-only", "-std=" + standard}, sources)...)
	}
}

func TestManualShowsTheSketch(t *testing.T) {
	if !strings.Contains(read(t, "../../docs/firmware.md"), read(t, sketch)) {
		t.Error("firmware.md shows another sketch")
	}
}

// The sketch lives for two weeks on a pretend ESP32, from a power cut on Monday at noon.
func TestSketchAsksForTheTimeOnlyWhenItNeedsTo(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	run(t, "", testenv.Program(t, "g++"), slices.Concat(arduinoESP32, []string{"testdata/esp32.cpp", "-o", program})...)
	for _, slowByPercent := range []string{"-5", "0", "2"} {
		events := run(t, "", program, slowByPercent)
		asks, fetches := strings.Count(events, "ntp"), strings.Count(events, "http")
		if t.Logf("clock off by %s %%: %d requests to NTP for %d fetches", slowByPercent, asks, fetches); asks > 18 || fetches < 700 {
			t.Error("want about one a day")
		}
		// The device's offset is 23 s. On the first morning the drift may not be known yet.
		if onTime := regexp.MustCompile(`06:00:[1-3]\d http.*departures`).FindAllString(events, -1); len(onTime) < 9 {
			t.Errorf("clock off by %s %%: the departures came on time on %d of 10 weekdays", slowByPercent, len(onTime))
		}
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
