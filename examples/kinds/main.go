// Kinds writes a generated access log for each kind of herd into a folder, and
// has stagger analyze draw it there. This redraws the pictures of docs/herds.md:
//
//	go run ./examples/kinds docs/herds
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: kinds FOLDER")
	}
	for _, k := range kinds {
		if err := plot(k, os.Args[1]); err != nil {
			log.Fatalf("%s: %v", k.cause, err)
		}
	}
}

// plot fails unless analyze names the kind's cause and no other.
func plot(k kind, folder string) error {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	name := filepath.Join(folder, k.cause)
	if err := os.WriteFile(name+".log", k.accessLog(), 0o600); err != nil {
		return err
	}
	cmd := exec.Command("go", "run", "github.com/stagger/stagger/cmd/stagger", "analyze", name+".log", "--json", "--plot", name+".png")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	var found struct {
		Verdict       string
		Herds, Spikes []struct{ Cause string }
	}
	if err := json.Unmarshal(out, &found); err != nil {
		return err
	}
	if all := slices.Concat(found.Herds, found.Spikes); len(all) != 1 || all[0].Cause != k.cause {
		return fmt.Errorf("analyze found %v: %s", all, found.Verdict)
	}
	fmt.Printf("%s.log: %s\n", name, found.Verdict)
	return keepFirstChart(name + ".png")
}

// keepFirstChart cuts off the details below the chart of all load.
func keepFirstChart(path string) error {
	const heightPerWidth = 164.0 / 720 // of one chart with its margins
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	all, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return err
	}
	width := all.Bounds().Dx()
	first := image.NewRGBA(image.Rect(0, 0, width, int(heightPerWidth*float64(width))))
	draw.Draw(first, first.Rect, all, image.Point{}, draw.Src)
	var out bytes.Buffer
	if err := png.Encode(&out, first); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o600)
}
