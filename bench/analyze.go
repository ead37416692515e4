package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func measureAnalyze(b *bench) error {
	return errors.Join(measureLogSpeed(b), measureSeriesSpeed(b), measureAccuracy(b))
}

func verdictOf(analysis []byte) (string, error) {
	var a struct {
		Peak  int `json:"peak_per_second"`
		Herds []struct {
			Period  float64 `json:"period_seconds"`
			Clients int     `json:"clients"`
		} `json:"herds"`
	}
	if err := json.Unmarshal(analysis, &a); err != nil {
		return "", err
	}
	parts := []string{fmt.Sprintf("peak %d/s, herds: %d", a.Peak, len(a.Herds))}
	for _, h := range a.Herds {
		parts = append(parts, fmt.Sprintf("(%d clients every %g s)", h.Clients, h.Period))
	}
	return strings.Join(parts, " "), nil
}

func measureLogSpeed(b *bench) error {
	log := filepath.Join(b.dir, "access.log")
	defer os.Remove(log)
	peakMB := map[int]float64{}
	for _, lines := range []int{1e6, 1e7} {
		if err := writeCombinedLog(log, lines); err != nil {
			return err
		}
		runs := max(7e6/lines, 1)
		ours, err := b.timeCommand(runs, b.stagger, "analyze", log, "--json")
		if err != nil {
			return err
		}
		verdict, err := verdictOf(ours.stdout)
		if err != nil {
			return err
		}
		awk, err := b.timeCommand(runs, "mawk", "{n[$4]++} END {for (s in n) if (n[s] > peak) peak = n[s]; print peak}", log)
		if err != nil {
			return err
		}
		peers := []string{fmt.Sprintf("mawk, the peak alone: %s, %.2f× as long", awk, awk.wall.Seconds()/ours.wall.Seconds())}
		if lines == 1e6 {
			goaccess, err := b.timeCommand(1, "goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", filepath.Join(b.dir, "goaccess.json"))
			if err != nil {
				return err
			}
			peers = append(peers, fmt.Sprintf("GoAccess: %s, %.0f× as long", goaccess, goaccess.wall.Seconds()/ours.wall.Seconds()))
		}
		row(fmt.Sprintf("%d Combined lines: %s", lines, verdict), fmt.Sprintf("%s, %.0f B a request", ours, ours.peakMB*(1<<20)/float64(lines)), peers...)
		peakMB[lines] = ours.peakMB
	}
	row("memory for each request after the first million", fmt.Sprintf("%.1f B", (peakMB[1e7]-peakMB[1e6])*(1<<20)/9e6))
	return nil
}

// writeCombinedLog writes 2,000 clients in step every five minutes, among 15
// requests a second from 50,000 others.
func writeCombinedLog(name string, lines int) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	for second := int64(1_750_000_000); lines > 0; second++ {
		stamp := time.Unix(second, 0).UTC().Format("02/Jan/2006:15:04:05 -0700")
		request := func(client int, path string) {
			if lines--; lines >= 0 {
				fmt.Fprintf(out, "10.%d.%d.%d - - [%s] \"GET %s HTTP/1.1\" 200 512 \"https://example.com/\" "+
					"\"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36\"\n",
					client>>16, client>>8&255, client&255, stamp, path)
			}
		}
		for range 10 + random.IntN(11) {
			request(1<<16+random.IntN(50_000), "/page/"+strconv.Itoa(random.IntN(5000)))
		}
		if second%300 == 0 {
			for _, client := range random.Perm(2000) {
				request(client, "/api/config")
			}
		}
	}
	// Without Sync, the kernel would still be writing while the clock runs.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}
