// Manpage prints the manual page stagger(1), made from the help of every
// command. tools/release runs it, so it is no part of the binary.
//
// It writes roff itself because cobra's generator reads help as Markdown,
// which runs tables together and takes a crontab's asterisks for emphasis.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/cli"
)

func main() {
	version := flag.String("version", "", "the version in the page's footer")
	date := flag.String("date", "", "the date in the page's footer")
	flag.Parse()
	fmt.Print(page(cli.NewRoot(), *version, *date))
}

const frame = `.TH STAGGER 1 "%s" "stagger %s" "User Commands"
.nr HY 0
.nh
.ad l
.SH NAME
stagger \- %s
.SH SYNOPSIS
.B stagger
.I COMMAND
[flags]
%s.SH FILES
.TP
.I /etc/stagger/proxy.yaml
The settings of the proxy that stagger.service runs.
.SH SEE ALSO
The manual starts at
.IR /usr/share/doc/stagger/README.md .
`

func page(root *cobra.Command, version, date string) string {
	body := ".SH EXAMPLES\n" + verbatim(root.Example) + sections(root)
	return fmt.Sprintf(frame, date, version, escape(root.Short), body)
}

// sections describes each command below parent.
func sections(parent *cobra.Command) string {
	var b strings.Builder
	for _, cmd := range parent.Commands() {
		fmt.Fprintf(&b, ".SH %s\n.B\n%s\n", strings.ToUpper(cmd.CommandPath()), escape(cmd.UseLine()))
		b.WriteString(paragraphs(cmp.Or(cmd.Long, cmd.Short)))
		if cmd.HasExample() {
			b.WriteString(".SS Examples\n" + verbatim(cmd.Example))
		}
		if cmd.HasAvailableLocalFlags() {
			b.WriteString(".SS Flags\n" + flags(cmd.LocalFlags().FlagUsages()))
		}
		b.WriteString(sections(cmd))
	}
	return b.String()
}

// paragraphs lets man fill prose, and keeps the lines of a paragraph that has
// indented ones, such as a table.
func paragraphs(text string) string {
	var b strings.Builder
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		b.WriteString(".PP\n")
		if strings.Contains("\n"+paragraph, "\n ") {
			b.WriteString(verbatim(paragraph))
		} else {
			b.WriteString(escape(paragraph) + "\n")
		}
	}
	return b.String()
}

// flags turns the two columns that --help prints into a list.
func flags(usages string) string {
	var b strings.Builder
	for line := range strings.Lines(usages) {
		name, meaning, _ := strings.Cut(strings.TrimSpace(line), "  ")
		fmt.Fprintf(&b, ".TP\n.B\n%s\n%s\n", escape(name), escape(strings.TrimSpace(meaning)))
	}
	return b.String()
}

func verbatim(text string) string { return ".EX\n" + escape(text) + "\n.EE\n" }

// escape keeps text as it was typed, so that it can be pasted into a shell,
// and no line of it is taken for a request.
func escape(text string) string { return `\&` + escapes.Replace(text) }

var escapes = strings.NewReplacer(
	"\n", "\n"+`\&`, `\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`,
)
