package crontab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

const (
	// maxFileSize is about 40,000 CronJobs as kubectl prints them.
	maxFileSize = 256 << 20
	// chunkSize is how much of a file is looked at, at a time, before it is known to
	// hold schedules. A folder can hold programs and data of any size.
	chunkSize = 1 << 20
)

// A file is one that may hold schedules.
type file struct {
	name     string // as the user would write it, or "-" for standard input
	format   format
	named    bool // by the user, and not found in a folder
	excluded bool // its schedules do not count, but it may still mention those of others

	// The rest is set by reading it. Only a file that is parsed has a content.
	path       string // absolute and free of links; empty for standard input or a pipe
	content    string
	source     *source
	candidates []candidate
	err        error
}

func (f *file) slashed() string {
	if f.path == "" {
		return ""
	}
	absolute, _ := filepath.Abs(f.name) // by the name, since a link may be what a scheduler reads
	return filepath.ToSlash(absolute)
}

// inChart reports whether the file lies in the top folder of a Helm chart.
func (f *file) inChart() bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(f.name), "Chart.yaml"))
	return f.path != "" && err == nil
}

// read finds the file's candidates. The buffer is scratch space of chunkSize.
func (f *file) read(stdin io.Reader, by string, buffer []byte) error {
	if f.name == "-" {
		return f.parse(stdin, by)
	}
	in, err := os.Open(f.name)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if !f.named || f.format.structured() && info.Size() > chunkSize {
		if worthParsing, err := f.skim(in, buffer); !worthParsing {
			return err
		}
		if _, err := in.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	if info.Mode().IsRegular() {
		if f.path, err = RealPath(f.name); err != nil {
			return err
		}
	}
	return f.parse(in, by)
}

// RealPath returns the absolute path of a file or folder, with no link in it.
func RealPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// skim reports whether a file is worth parsing. If there is no parser for it, it
// takes its clues as the candidates.
func (f *file) skim(in io.Reader, buffer []byte) (worthParsing bool, err error) {
	structured := f.format.structured()
	for lines, first, kept := 0, true, 0; ; first = false {
		n, err := io.ReadFull(in, buffer[kept:])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return false, err
		}
		chunk := buffer[:kept+n]
		if first {
			if isUTF16(chunk) {
				chunk, last = decode(chunk), true
			}
			switch {
			case bytes.IndexByte(chunk, 0) >= 0:
				return false, nil
			case f.format == timerFormat, f.format == tableFormat && !bytes.HasPrefix(chunk, []byte("#!")): // scripts are called *.cron too
				return true, nil
			case (f.format == tableFormat || f.format == perhapsTable) && startsAsTable(chunk):
				f.format = tableFormat
				return true, nil
			case structured && last:
				// In a small file a word is enough. In a large one it is likely to be data.
				return likeExpressions(chunk) != nil || slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(chunk, word) }), nil
			}
		}
		if end := bytes.LastIndexByte(chunk, '\n'); end >= 0 && !last {
			chunk = chunk[:end+1]
		}
		if !structured {
			f.addClues(chunk, lines)
		} else if hasExpression(chunk) {
			return true, nil
		}
		if last {
			return false, nil
		}
		lines += bytes.Count(chunk, []byte("\n"))
		kept = copy(buffer, buffer[len(chunk):])
	}
}

func hasExpression(text []byte) bool {
	if likeExpressions(text) == nil {
		return false
	}
	for c := range findClues(text, false) {
		if c.expression {
			return true
		}
	}
	return false
}

// addClues takes the clues in a part of the file that some lines precede.
func (f *file) addClues(text []byte, lines int) {
	clues := slices.Collect(findClues(text, f.format == settingsFormat))
	if len(clues) == 0 || !f.named && notRunning().MatchString(filepath.Base(f.name)) {
		return
	}
	skip := skip{"stagger does not read schedules in this kind of file", inCode}
	if f.format == settingsFormat && strings.Count(filepath.Base(f.name), ".") > 1 {
		skip = isTemplate
	}
	for _, c := range clues {
		f.candidates = append(f.candidates, c.candidate(lines, skip))
	}
}

func (c clue) candidate(linesBefore int, skip skip) candidate {
	return candidate{Entry: Entry{Line: linesBefore + c.line, Schedule: c.text}, offset: -1, skip: skip, mention: c.expression && !c.setting, takesApart: c.takesApart}
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

func decode(utf16 []byte) []byte {
	text, _ := io.ReadAll(tables.Decode(bytes.NewReader(utf16))) // what is not UTF-16 is replaced
	return text
}

func (f *file) parse(in io.Reader, by string) (err error) {
	var content strings.Builder
	if info, err := os.Stat(f.path); err == nil {
		content.Grow(int(min(info.Size(), maxFileSize)))
	}
	if _, err := io.Copy(&content, io.LimitReader(in, maxFileSize+1)); err != nil {
		return err
	}
	if content.Len() > maxFileSize {
		return fmt.Errorf("it is larger than %d MB; name the files or folders that hold the schedules", maxFileSize>>20)
	}
	f.content = content.String()
	text := f.content
	if f.isUTF16() {
		text = string(decode([]byte(text)))
	}
	if strings.Contains(text, "\x00") {
		return errors.New("it is not text; give a crontab, a timer, YAML, JSON or TOML")
	}
	f.source = newSource(text)
	switch f.format {
	case tableFormat:
		f.candidates = readTable(f, by)
	case timerFormat:
		f.candidates = readTimer(f, by)
	case yamlFormat, jsonFormat, tomlFormat:
		f.candidates, err = readManifest(f, by)
	default:
		err = f.parseByContent(by)
	}
	if len(f.candidates) == 0 {
		f.content, f.source = "", nil
	}
	return err
}

func (f *file) isUTF16() bool { return isUTF16([]byte(f.content[:min(len(f.content), 2)])) }

// parseByContent reads a file that the user named, but whose name says nothing.
func (f *file) parseByContent(by string) (err error) {
	for _, line := range f.source.lines {
		switch {
		case strings.TrimSpace(line) == "[Timer]":
			f.candidates = readTimer(f, by)
			return nil
		case likeJob().MatchString(line) && f.format != settingsFormat:
			f.candidates = readTable(f, by)
			return nil
		}
		if keyClue().MatchString(line) && !assignment().MatchString(line) {
			break
		}
	}
	if f.format != settingsFormat {
		if f.candidates, err = readManifest(f, by); err != nil {
			return err
		}
	}
	isCode := f.name != "-" && filepath.Ext(f.name) != "" && !slices.ContainsFunc(f.candidates, func(c candidate) bool { return c.offset >= 0 })
	switch {
	case isCode:
		f.candidates = nil
		f.addClues([]byte(f.source.text), 0)
	case len(f.candidates) == 0 && !strings.Contains(f.source.text, ":"):
		f.candidates = readTable(f, by)
	}
	return nil
}
