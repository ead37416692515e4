package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

func measureOffset(b *bench) error {
	for _, c := range []struct {
		rows  int
		flags []string
	}{
		{1e3, []string{"--column", "host"}},
		{1e6, []string{"--column", "host"}},
		{1e6, []string{"--column", "host", "--json"}},
		{1e6, []string{"--column", "mac", "--method", "balanced", "--busy", "5s", "--csv"}},
		{1e7, []string{"--column", "host", "--csv"}},
	} {
		inventory := filepath.Join(b.dir, "inventory.csv")
		if err := os.WriteFile(inventory, inventoryOf(c.rows), 0o600); err != nil {
			return err
		}
		cost, err := b.timeCommand(3, append([]string{b.stagger, "offset", "--from", inventory}, c.flags...)...)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("%d rows of CSV, `%s`", c.rows, strings.Join(c.flags, " ")), cost.String())
	}
	return nil
}

func inventoryOf(rows int) []byte {
	random := rand.New(rand.NewPCG(1, 1))
	var csv bytes.Buffer
	csv.WriteString("host,mac,rack\r\n")
	for i := range rows {
		fmt.Fprintf(&csv, "app%d.eu%d.example.com,%012X,\"row %d, left\"\r\n", i, i%3, random.Uint64()>>16, i%40)
	}
	return csv.Bytes()
}
