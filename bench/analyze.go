package main

import (
	"bufio"
	"bytes"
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
	return errors.Join(measureLogSpeed(b), measureSeriesSpeed(b))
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

// A lineFormat writes one request of a generated log.
type lineFormat struct {
	name, stamp string
	line        string // takes the stamp, the address and the path
	second      string // of a line, in awk
}

var (
	combinedLines = lineFormat{"Combined lines", "02/Jan/2006:15:04:05 -0700", `%[2]s - - [%[1]s] "GET %[3]s HTTP/1.1" 200 512 "https://example.com/" ` +
		`"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36"`, "$4"}
	freeText = lineFormat{"lines of free text", "2006-01-02 15:04:05,000",
		"%s INFO  [http-nio-8080-exec-7] c.e.shop.web.RequestLog - Served a request from %s for GET %s with status 200 in 12 ms", "substr($2, 1, 8)"}
	// On lines as short as these, mawk has the least to do.
	shortText = lineFormat{"short lines of free text", "2006/01/02 15:04:05", "%s %s GET %s 200", "$2"}
)

func measureLogSpeed(b *bench) error {
	log := filepath.Join(b.dir, "access.log")
	defer os.Remove(log)
	for _, format := range []lineFormat{freeText, shortText, combinedLines} {
		var peakMB []float64
		for _, lines := range []int{1e6, 1e7} {
			if err := writeLog(log, format, lines); err != nil {
				return err
			}
			ours, err := timeLog(b, log, format, lines)
			if err != nil {
				return err
			}
			peakMB = append(peakMB, ours.peakMB)
		}
		row("memory for each request after the first million", fmt.Sprintf("%.1f B", (peakMB[1]-peakMB[0])*(1<<20)/9e6))
	}
	return measureRealLog(b, log)
}

// measureRealLog repeats the Combined log that STAGGER_LOG names, if any, to a million lines.
func measureRealLog(b *bench, log string) error {
	name := os.Getenv("STAGGER_LOG")
	if name == "" {
		return nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	lines := max(bytes.Count(text, []byte("\n")), 1)
	copies := max(1e6/lines, 1)
	err = writeSynced(log, func(out *bufio.Writer) {
		for range copies {
			_, _ = out.Write(text) // Flush reports the error
		}
	})
	if err != nil {
		return err
	}
	format := lineFormat{name: fmt.Sprintf("lines, %s %d times over", filepath.Base(name), copies), second: combinedLines.second}
	_, err = timeLog(b, log, format, copies*lines)
	return err
}

// timeLog prints what analyze takes for a log, beside mawk's count of its lines by one field.
func timeLog(b *bench, log string, format lineFormat, lines int) (cost, error) {
	runs := max(7e6/lines, 1)
	ours, err := b.timeCommand(runs, b.stagger, "analyze", log, "--json")
	if err != nil {
		return cost{}, err
	}
	verdict, err := verdictOf(ours.stdout)
	if err != nil {
		return cost{}, err
	}
	awk, err := b.timeCommand(runs, "mawk", "{n["+format.second+"]++} END {for (s in n) if (n[s] > peak) peak = n[s]; print peak}", log)
	if err != nil {
		return cost{}, err
	}
	peers := []string{fmt.Sprintf("mawk, the peak alone: %s, %.2f× as long", awk, awk.wall.Seconds()/ours.wall.Seconds())}
	if format == combinedLines && lines == 1e6 {
		goaccess, err := b.timeCommand(1, "goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", filepath.Join(b.dir, "goaccess.json"))
		if err != nil {
			return cost{}, err
		}
		peers = append(peers, fmt.Sprintf("GoAccess: %s, %.0f× as long", goaccess, goaccess.wall.Seconds()/ours.wall.Seconds()))
	}
	row(fmt.Sprintf("%d %s: %s", lines, format.name, verdict), fmt.Sprintf("%s, %.0f B a request", ours, ours.peakMB*(1<<20)/float64(lines)), peers...)
	return ours, nil
}

// writeLog writes 2,000 clients in step every five minutes, among 15 requests a
// second from 50,000 others.
func writeLog(name string, format lineFormat, lines int) error {
	return writeSynced(name, func(out *bufio.Writer) {
		random := rand.New(rand.NewPCG(1, 1))
		for second := int64(1_750_000_000); lines > 0; second++ {
			at := time.Unix(second, 0).UTC()
			request := func(client int, path string) {
				if lines--; lines >= 0 {
					at = at.Add(400 * time.Microsecond)
					address := fmt.Sprintf("10.%d.%d.%d", client>>16, client>>8&255, client&255)
					fmt.Fprintf(out, format.line+"\n", at.Format(format.stamp), address, path)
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
	})
}

func writeSynced(name string, write func(*bufio.Writer)) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	write(out)
	// Without Sync, the kernel would still be writing while the clock runs.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}
