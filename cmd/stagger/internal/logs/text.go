package logs

import (
	"bytes"
	"regexp"
	"slices"
)

// common reads the Common Log Format and its extension, the Combined:
//
//	[prefix] address ident user [time] "request" status size "referer" "agent" "forwarded"
type common struct{ row }

const (
	commonTime = iota
	commonAddress
	commonPath
	commonUser
	commonReferer
	commonAgent
	commonForwarded
	commonFields
)

func findCommon(head []line, options Options) (format, error) {
	f := &common{row{cells: make([][]byte, commonFields), columns: columns{date: -1, client: -1}}}
	if readable(f, head) == 0 {
		return nil, nil
	}
	names := []string{"time", "address", "path", "user", "referer", "agent", "forwarded"}
	var err error
	if f.columns, err = chooseColumns(names, f.cell, options); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *common) source() Source { return f.columns.source("Common or Combined Log Format") }

func (f *common) split(l line, fields *record) lineKind {
	who, stamp, rest := cutAtTime(l.text)
	address, user := addressAndUser(who)
	if len(address) == 0 {
		return unreadable
	}
	request, rest := quoted(rest)
	_, path, _ := cut(request, ' ')
	path, _, _ = cut(path, ' ')
	f.cells[commonTime], f.cells[commonAddress], f.cells[commonPath], f.cells[commonUser] = stamp, address, path, user
	for i := commonReferer; i <= f.client; i++ {
		f.cells[i], rest = quoted(rest)
	}
	return f.fill(fields)
}

// cutAtTime splits a line at the brackets that the quoted request follows.
// Earlier ones belong to a prefix, as in "nginx[812]:".
func cutAtTime(text []byte) (before, stamp, after []byte) {
	for after = text; len(after) > 0; {
		_, after, _ = cut(after, '[')
		open := len(text) - len(after) - 1
		if stamp, after, _ = cut(after, ']'); len(after) > 1 && after[1] == '"' {
			return bytes.TrimSuffix(text[:open], []byte(" ")), stamp, after
		}
	}
	return nil, nil, nil
}

// addressAndUser reads "address ident user". It goes by the ident, nearly
// always a dash, since a virtual host or the prefix of syslog, Docker or
// kubectl may come first.
func addressAndUser(who []byte) (address, user []byte) {
	address, user, found := bytes.Cut(who, []byte(" - "))
	if !found {
		who, user = cutLastWord(who)
		if address, _ = cutLastWord(who); len(address) == 0 {
			address = who
		}
	}
	before, address := cutLastWord(address)
	for bytes.HasSuffix(before, []byte(",")) { // a list of forwarded addresses
		before, address = cutLastWord(before[:len(before)-1])
	}
	return address, user
}

func cutLastWord(text []byte) (before, word []byte) {
	space := bytes.LastIndexByte(text, ' ')
	return text[:max(space, 0)], text[space+1:]
}

// quoted returns the first quoted string in text, and what follows it.
func quoted(text []byte) (inside, rest []byte) {
	_, text, _ = cut(text, '"')
	for end := 0; ; end++ {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return text, nil
		}
		if end += next; end == 0 || text[end-1] != '\\' {
			return text[:end], text[end+1:]
		}
	}
}

// cut is bytes.Cut for one byte, which is markedly faster.
func cut(text []byte, separator byte) (before, after []byte, found bool) {
	if i := bytes.IndexByte(text, separator); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

// bare reads one time a line.
type bare struct{}

func findBare(head []line, options Options) (format, error) {
	if options.Time != "" || options.Client != "" && options.Client != NoClient || readable(bare{}, head) == 0 {
		return nil, nil
	}
	return bare{}, nil
}

func (bare) source() Source { return Source{Format: "bare timestamps"} }

func (bare) split(l line, fields *record) lineKind {
	if l.text[0] == '#' {
		return heading
	}
	*fields = record{time: bytes.Trim(l.text, `"`)}
	return entry
}

// pattern reads any text, by a regular expression with named groups.
type pattern struct {
	row
	expression *regexp.Regexp
}

func findPattern(head []line, options Options) (format, error) {
	f := &pattern{expression: options.Pattern}
	names := slices.DeleteFunc(slices.Clone(f.expression.SubexpNames()), func(name string) bool { return name == "" })
	_ = slices.ContainsFunc(head, f.match) // leaves an example in the cells
	var err error
	if f.columns, err = chooseColumns(names, f.cell, options); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *pattern) source() Source { return f.columns.source("the given pattern") }

func (f *pattern) split(l line, fields *record) lineKind {
	if !f.match(l) {
		return unreadable
	}
	return f.fill(fields)
}

func (f *pattern) match(l line) bool {
	groups := f.expression.FindSubmatch(l.text)
	f.cells = f.cells[:0]
	for i, text := range groups {
		if f.expression.SubexpNames()[i] != "" {
			f.cells = append(f.cells, text)
		}
	}
	return groups != nil
}
