package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

func measurePlanGrid(b *bench) error {
	for _, devices := range []int{50_000, 500_000} {
		table := []byte("latitude,longitude\n")
		for range devices {
			table = fmt.Appendf(table, "%.4f,%.4f\n", 51+rand.NormFloat64(), 10+rand.NormFloat64())
		}
		file := filepath.Join(b.dir, "places.csv")
		if err := os.WriteFile(file, table, 0o600); err != nil {
			return err
		}
		c, err := b.timeCommand(3, b.stagger, "plan", "--from", file, "--round", "latitude=0.02,longitude=0.02",
			"--interval", "3h", "--limit", "600/m,5000/h,10000/d", "--weight", "2.2", "--stale", "12h", "--json")
		if err != nil {
			return err
		}
		var plan struct {
			Keys int
			Fits bool
		}
		if err := json.Unmarshal(c.stdout, &plan); err != nil {
			return err
		}
		row(fmt.Sprintf("`plan --from` %d places at 0.02°", devices), fmt.Sprintf("%v; %d keys, fits: %v", c, plan.Keys, plan.Fits))
	}
	return nil
}
