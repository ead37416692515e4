package crontab

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A format is what the name of a file says about its content.
type format int

const (
	codeFormat     format = iota // only clues are looked for
	settingsFormat               // the same, in a template or a language for configuration
	ignoredFormat
	yamlFormat
	jsonFormat
	tomlFormat
	timerFormat
	tableFormat
	perhapsTable
)

func (f format) structured() bool { return f == yamlFormat || f == jsonFormat || f == tomlFormat }

// extensions has those of each format, with a space between them.
var extensions = map[format]string{
	yamlFormat: ".yaml .yml", jsonFormat: ".json .jsonc .renovaterc", tomlFormat: ".toml",
	timerFormat: ".timer", tableFormat: ".cron .crontab",
	settingsFormat: ".gotmpl .tmpl .tpl .template .j2 .jinja .jinja2 .erb .tf .tfvars .hcl .nomad .jsonnet .libsonnet .cue .bicep .properties .env",
	ignoredFormat: ".md .mdx .rst .adoc .html .htm .po .log .csv .tsv .jsonl .svg .lock .map .sum .ipynb .patch .diff .snap .golden .txtar .json5 " + // prose and data
		".bak .old .orig .rej .swp .disabled .dpkg-old .dpkg-new .dpkg-dist .dpkg-bak .rpmnew .rpmsave .rpmorig", // leftovers
}

func formatOf(path string) format {
	name := strings.ToLower(filepath.Base(path))
	ext, folder := filepath.Ext(name), filepath.Base(filepath.Dir(path))
	if strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".tmp-") { // the second, of a write that was killed
		return ignoredFormat
	}
	for format, list := range extensions {
		if slices.Contains(strings.Fields(list), ext) {
			return format
		}
	}
	switch {
	case name == "crontab" || ext == "" && (folder == "cron.d" || folder == "crontabs"):
		return tableFormat
	case ext == "" || ext == ".txt" || strings.Contains(name, "cron") || strings.Contains(folder, "cron"):
		return perhapsTable
	}
	return codeFormat
}

var (
	// notOurs are folders of other people's code.
	notOurs  = []string{".git", "node_modules", "vendor", "site-packages", ".terraform"}
	testData = []string{"testdata", "test-data", "test_data", "fixtures", "test-fixtures", "__fixtures__", "__snapshots__", "__tests__", "tests", "test", "e2e"}
	// notRunning matches the names of tests and of prose.
	notRunning = lazy(`[._-](test|spec)\.\w+$|^test_|Tests?\.\w+$|\.txt$|^doc\.go$|^(README|CHANGE|NEWS)`)
)

// isTestData tells a folder of tests from an environment of the same name, which
// stands beside others.
func isTestData(path string) bool {
	name := filepath.Base(path)
	if name != "test" && name != "e2e" {
		return slices.Contains(testData, name)
	}
	beside, _ := os.ReadDir(filepath.Dir(path))
	return !slices.ContainsFunc(beside, func(entry fs.DirEntry) bool {
		return entry.IsDir() && slices.Contains([]string{"prod", "production", "prd", "live", "staging", "stage"}, entry.Name())
	})
}

// walk yields the files in a folder that may hold schedules, and the folders that
// cannot be read. It returns the folders of test data, which it does not enter.
func (r *Reader) walk(folder string, excluded bool, yield func(*file)) (testData []string) {
	root := folder + string(filepath.Separator) // so that a link to a folder is entered
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch format := formatOf(path); {
		case err != nil:
			yield(&file{name: path, excluded: excluded || r.excludes(path, folder), err: err})
		case path == root:
		case entry.IsDir() && slices.Contains(notOurs, entry.Name()):
			return filepath.SkipDir
		case entry.IsDir() && isTestData(path):
			testData = append(testData, path)
			return filepath.SkipDir
		case format != ignoredFormat && isRegular(path, entry):
			yield(&file{name: path, format: format, excluded: excluded || r.excludes(path, folder)})
		}
		return nil
	})
	return testData
}

func isRegular(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// excludes reports whether a pattern matches a path or a folder above it. As in
// .gitignore, it may match from any folder down.
func (r *Reader) excludes(path, root string) bool {
	if len(r.Exclude) == 0 {
		return false
	}
	path = filepath.ToSlash(filepath.Clean(path))
	inside := strings.TrimPrefix(path, filepath.ToSlash(filepath.Clean(root))+"/")
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		pattern = filepath.ToSlash(filepath.Clean(pattern))
		return slices.ContainsFunc([]string{pattern, pattern + "/**"}, func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated("**/"+strings.TrimPrefix(pattern, "/"), inside)
		})
	})
}
