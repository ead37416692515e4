package crontab

import (
	"bytes"
	"slices"
	"strings"
)

// A clue is a sign of a schedule in text that no parser here understands.
type clue struct {
	line       int // from 1
	text       string
	expression bool // text is a cron expression, and not the line that has the clue
	setting    bool // it is the value of a key such as "schedule", and so no copy of another
}

const (
	timeField = `[\d*][\d*,/-]*`
	dateField = `(?:[\d*?,/#LW-]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun))+`
	names     = `@(?:hourly|daily|midnight|weekly|monthly|yearly|annually|every +\d[\w.]*)`
)

var (
	// expressionClue finds five to seven fields at the start of a line, a string or
	// a value. A name must be in quotes or a value, since other syntax starts with @ too.
	expressionClue = lazy(`(?:^[ \t]*(?:- +)?|["'` + "`" + `(=>]|[:=][ \xa0]+|TZ=\S+ +)(` + timeField + `[ \t]+` + timeField + `(?:[ \t]+` + dateField + `){3,5})(?:$|[\s"'` + "`" + `\\)<])` +
		`|(?:["'` + "`" + `=]|: +)(` + names + `)(?:$|[\s"'` + "`" + `\\])`)
	product   = lazy(`^\d+ +\* +\d+ +\*(?: +\d|$)|\d{3}.* `) // such as 60 * 60 * 24
	sixFields = lazy(`["' ](?:` + timeField + ` +){3}` + dateField + ` +` + dateField + ` +` + dateField + `(?:$|[\s"'])`)
	// callClue finds a call or an annotation that makes a schedule from its arguments.
	// crontab(5) is a manual page.
	callClue = lazy(`(?i)(?:^|[=:,("'{] *|new +)(?:\w+\.)*cron(?:tab|trigger|schedule)?\((?:$|\D|\d[^)])|["']cron["'], *\w+=|\bschedule["']? *[:=] *(?:\w+\.)?timedelta\(|@(?:scheduled?|cron)\(|\bschedule(?:\.every\(|->|::)|\bOnCalendar *= *\S|\bschedule_interval *= *[^N ]`)
	// blockClue finds the start of a block that declares one, as in Puppet, Chef and whenever.
	blockClue = lazy(`^\s*(?:cron *\{ *["'$]|(?:cron(?:_d)? |every[ (]+[\d:]).*\bdo\s*$)`)
	// filledClue finds an expression whose minute or hour is filled in.
	filledClue = lazy(`(?:\}|%>|\$\w+|%\d*[sdv])(?:[ \t]+` + timeField + `)?[ \t]+\*[ \t]+\*[ \t]+[\d*]`)
	// keyClue finds a setting. It is for templates and configuration: in a program,
	// such a variable is seldom a schedule.
	keyClue = lazy(`(?i)(?:^[\s-]*|[{,]\s*)["']?[\w.-]*(?:cron|schedule)(?:[_-]?expression)?["']?\s*[:=]\s*([^\s=#].*)`)
	noValue = lazy(`(?i)^(?:true|false|null|""|''|[{\[][\]}]?),?\s*(?:#.*)?$`)
	// commentLine finds the comments that [commentStart] does not know.
	commentLine = lazy(`^\s*(?:\* +[^*\d]|--|<!--|/\*|\{\{-? */\*)`)
)

// words are the parts of words without which no line has a call or a key.
var words = [][]byte{[]byte("cron"), []byte("Cron"), []byte("CRON"), []byte("chedul"), []byte("CHEDUL"), []byte("OnCalendar"), []byte("every ")}

// findClues returns a clue for each expression in the text, and for each other line
// with a call or, if settings is true, a key. Comments are left out.
//
// A tree has gigabytes of text, so it first looks for single bytes and words, and
// gives the patterns only the lines that have them.
func findClues(text []byte, settings bool) (clues []clue) {
	places := likeExpressions(text)
	for _, word := range words {
		places = append(places, indexAll(text, word)...)
	}
	slices.Sort(places)
	line, counted, done := 1, 0, 0
	for _, at := range places {
		if at < done {
			continue
		}
		const reach = 500 // of a line, which in minified code is the whole file
		from := max(at-reach, done)
		from += bytes.LastIndexByte(text[from:at], '\n') + 1
		rest, _, _ := bytes.Cut(text[at:min(at+reach, len(text))], []byte("\n"))
		line, counted, done = line+bytes.Count(text[counted:at], []byte("\n")), at, at+len(rest)
		if found := cluesInLine(line, strings.TrimRight(string(text[from:done]), "\r"), settings); found != nil && !inBlockComment(text[:from]) {
			clues = append(clues, found...)
		}
	}
	return clues
}

// inBlockComment reports whether text ends inside a /* comment that begins a line.
// Elsewhere in a line, /* is as often part of a path.
func inBlockComment(text []byte) bool {
	const longest = 16 << 10
	text = text[max(len(text)-longest, 0):]
	open := bytes.LastIndex(text, []byte("\n/*"))
	if open < 0 && !bytes.HasPrefix(text, []byte("/*")) {
		return false
	}
	return !commentEnd().Match(text[open+1:])
}

var commentEnd = lazy(`\*/\D`) // and not a step, as in */5

func cluesInLine(n int, line string, settings bool) (clues []clue) {
	if at := commentStart(line); at >= 0 {
		line = line[:at]
	}
	if line == "" || commentLine().MatchString(line) {
		return nil
	}
	var key []string
	if settings {
		key = keyClue().FindStringSubmatch(line)
	}
	for _, match := range expressionClue().FindAllStringSubmatch(line, -1) {
		if text := match[1] + match[2]; strings.ContainsAny(text, "*@") && !product().MatchString(text) { // a row of numbers has no star
			clues = append(clues, clue{n, text, true, key != nil})
		}
	}
	switch {
	case clues != nil:
		return clues
	case key != nil && !noValue().MatchString(key[1]):
		return []clue{{line: n, text: strings.Trim(key[1], " \t\"',")}}
	case callClue().MatchString(line), blockClue().MatchString(line), filledClue().MatchString(line):
		return []clue{{line: n, text: strings.TrimSpace(line)}}
	}
	return nil
}

// likeExpressions returns the places of the stars that follow two fields, and of
// the names such as @daily.
func likeExpressions(text []byte) (places []int) {
	for _, at := range indexAll(text, []byte("*")) {
		if followsFields(text[:at]) {
			places = append(places, at)
		}
	}
	for _, at := range indexAll(text, []byte("@")) {
		for _, name := range []string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually", "@every "} {
			if len(text)-at >= len(name) && string(text[at:at+len(name)]) == name {
				places = append(places, at)
			}
		}
	}
	return places
}

func followsFields(before []byte) bool {
	for range 2 {
		field := bytes.TrimRight(before, " \t")
		if len(field) == len(before) {
			return false
		}
		end := len(field)
		for end > 0 && strings.IndexByte("0123456789*?,/-LW", field[end-1]) >= 0 {
			end--
		}
		if before = field[:end]; end == len(field) {
			return false
		}
	}
	return true
}

func indexAll(text, word []byte) (places []int) {
	for from := 0; ; {
		at := bytes.Index(text[from:], word)
		if at < 0 {
			return places
		}
		places = append(places, from+at)
		from += at + len(word)
	}
}
