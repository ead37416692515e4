package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/cli"
	"github.com/stagger/stagger/internal/testenv"
)

func TestPageShowsAllHelpAsItWasTyped(t *testing.T) {
	root := cli.NewRoot()
	root.AddCommand(&cobra.Command{Use: "odd", Long: ".a dot first\n'a quote, `ticks`, \\n, ~ and ^"})

	var warnings strings.Builder
	groff := exec.Command(testenv.Program(t, "groff"), "-man", "-Kutf8", "-Tutf8", "-ww", "-P-cbou")
	groff.Stdin, groff.Stderr = strings.NewReader(page(root, "v0.1.0", "2026-01-02")), &warnings
	shown, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v\n%s", err, &warnings)
	}

	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, text := range []string{cmd.CommandPath(), cmd.Long, cmd.Example, cmd.LocalFlags().FlagUsages()} {
			if !strings.Contains(words(string(shown)), words(text)) {
				t.Errorf("the page lacks this of %s:\n%s", cmd.CommandPath(), text)
			}
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(root)
}
