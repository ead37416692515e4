package main

import "testing"

func TestAnalyzeNamesEachKind(t *testing.T) {
	for _, k := range kinds {
		if err := plot(k, t.TempDir()); err != nil {
			t.Errorf("%s: %v", k.cause, err)
		}
	}
}
