package kubernetes

import (
	"os"
	"regexp"
	"testing"
)

func TestThePageShowsTheFilesThatAreRun(t *testing.T) {
	page, err := os.ReadFile("../../docs/kubernetes.md")
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"boot.go", "slots.go", "timer_test.go", "spread.py", "spread.mjs"}
	blocks := regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$").FindAllSubmatch(page, -1)
	if len(blocks) != len(names) {
		t.Fatalf("the page has %d snippets, and %d are run", len(blocks), len(names))
	}
	for i, name := range names {
		if file, _ := os.ReadFile(name); string(file) != string(blocks[i][1]) {
			t.Errorf("snippet %d differs from %s", i+1, name)
		}
	}
}
