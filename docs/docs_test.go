// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// pages returns the text of the README and of each page, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func blocks(page, language string) []string {
	var found []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %v\n%s", cmd.Args, err, out)
	}
}

func TestGoCodeCompiles(t *testing.T) {
	scratch := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(scratch, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	// An overlay makes each block a package of this module, with its dependencies.
	overlay, packages := map[string]string{}, []string{}
	for path, page := range pages(t) {
		for i, code := range blocks(page, "go") {
			name := fmt.Sprint(strings.TrimSuffix(filepath.Base(path), ".md"), i)
			overlay[name+"/block.go"] = write(name+".go", []byte(code))
			packages = append(packages, "./"+name)
		}
	}
	config, _ := json.Marshal(map[string]map[string]string{"Replace": overlay})
	if len(packages) < 2 {
		t.Fatal("the docs' Go code was not found")
	}
	run(t, exec.Command("go", append([]string{"build", "-overlay", write("overlay.json", config)}, packages...)...))
}

// Most commands need the reader's files or servers, so this checks what it
// can without running them: each one's flags and their values.
func TestCommandsParse(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	bin := t.TempDir()
	run(t, exec.Command("go", "build", "-o", bin, "../cmd/stagger"))
	command := regexp.MustCompile(`(?m)(?:^|\| )stagger ((?:'[^']*'|[^#|&><\n])*)`)
	for _, page := range pages(t) {
		for _, block := range blocks(page, "sh") {
			for _, match := range command.FindAllStringSubmatch(strings.ReplaceAll(block, "\\\n", ""), -1) {
				flags, _, _ := strings.Cut(match[1], " -- ")
				run(t, exec.Command("sh", "-c", `"$0"/stagger `+flags+" --help", bin))
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	punctuation := regexp.MustCompile(`[^\w\n# -]`)
	for path, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			text, _ := os.ReadFile(target)
			headings := strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(string(text), "")), " ", "-")
			if match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s: %s has no heading %q", path, target, match[2])
			}
		}
	}
}
