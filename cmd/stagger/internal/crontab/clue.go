package crontab

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A clue is a sign of a schedule in text that no parser here understands.
type clue struct {
	line       int // from 1
	text       string
	expression bool // text is a cron expression, and not the line that has the clue
	setting    bool // it is the value of a key such as "schedule", and so no copy of another
	// takesApart is set for code that is given the text of this scheduler's expressions,
	// and does more with it than to compare it whole. Such a clue is no schedule.
	takesApart *scheduler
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
	// callClue finds a call, an annotation or a setting that only a schedule has.
	// crontab(5) is a manual page.
	callClue = lazy(`(?i)(?:^|[=:,("'{] *|new +)(?:\w+\.)*cron(?:tab|trigger|schedule)?\((?:$|\D|\d[^)])|@(?:scheduled?|cron)\(|\bschedule(?:->|::)|\bschedule_interval *= *[^N ]` +
		`|\bOnCalendar *= *\S|<key>Start\w*Interval<|<CalendarTrigger|^\s*every[ (]+[\d:].*\bdo\s*$`)
	// Most other schedules in code are a statement that speaks of scheduling and gives a
	// time, such as scheduler.add_job(sync, minutes=5) or cron { 'dump': hour => 2 }.
	schedulingWord = lazy(`Cron|(?i)periodic_?(?:task|job)|(?:\b|_)(?:cron|sched(?:ule|uler)?["']?\s*[.:=(]|scheduled_job)`)
	givenTime      = lazy(`(?i)(?:^|[\s(,{"'.:])(?:hour|minute|every|(?:second|minute|hour|day|week)s)(?:["']? *(?:=>|:) *[\d"'[]|=[^=]| ["'\d]\S*,?(?: do)?$)|\.every(?:[( ]+["'\d]|\([\w.]*\)\.)|["']every (?:\d|day|hour|week)`)
	// filledClue finds an expression whose minute or hour is filled in.
	filledClue = lazy(`(?:\}|%>|\$\w+|%\d*[sdv])(?:[ \t]+` + timeField + `)?[ \t]+\*[ \t]+\*[ \t]+[\d*]`)
	// keyClue finds a setting. It is for templates and configuration: in a program,
	// such a variable is seldom a schedule.
	keyClue = lazy(`(?i)(?:^[\s-]*|[{,]\s*)["']?[\w.-]*(?:cron|schedule)(?:[_-]?expression)?["']?\s*[:=]\s*([^\s=#].*)`)
	noValue = lazy(`(?i)^(?:true|false|null|""|''|[{\[][\]}]?),?\s*(?:#.*)?$`)
	// commentLine finds the comments that [commentStart] does not know.
	commentLine = lazy(`^\s*(?:\* +[^*\d]|--|<!--|/\*|\{\{-? */\*)`)
)

// words are the parts of words without which no line has a clue but an expression.
// A search is faster for a part that begins with a rare letter.
var words = bytes.Split([]byte("cron,Cron,CRON,chedul,CHEDUL,ched.,periodic,Calendar,StartInterval,very ,very:"), []byte(","))

// findClues yields a clue for each expression in the text, and for each other line
// that declares a schedule or, if settings is true, has a key. Comments are left out.
//
// A tree has gigabytes of text, so it first looks for single bytes and words, and
// gives the patterns only the lines that have them.
func findClues(text []byte, settings bool) iter.Seq[clue] {
	const reach = 500 // of a line, which in minified code is the whole file
	return func(yield func(clue) bool) {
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
			from := max(at-reach, done)
			from += bytes.LastIndexByte(text[from:at], '\n') + 1
			rest, below, _ := bytes.Cut(text[at:min(at+reach, len(text))], []byte("\n"))
			line += bytes.Count(text[counted:at], []byte("\n"))
			counted, done = at, at+len(rest)
			for _, c := range cluesInLine(string(text[from:done]), below, settings) {
				c.line = line
				if !inBlockComment(text[:from]) && !yield(c) {
					return
				}
			}
		}
	}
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

func cluesInLine(line string, below []byte, settings bool) (clues []clue) {
	if line = withoutComment(line); line == "" || commentLine().MatchString(line) {
		return nil
	}
	var key []string
	if settings {
		key = keyClue().FindStringSubmatch(line)
	}
	for _, match := range expressionClue().FindAllStringSubmatch(line, -1) {
		if text := match[1] + match[2]; strings.ContainsAny(text, "*@") && !product().MatchString(text) { // a row of numbers has no star
			clues = append(clues, clue{text: text, expression: true, setting: key != nil})
		}
	}
	switch {
	case clues != nil:
	case key != nil && !noValue().MatchString(key[1]):
		clues = []clue{{text: strings.Trim(key[1], " \t\"',")}}
	case callClue().MatchString(line), filledClue().MatchString(line), schedulesAtATime(line, below):
		clues = []clue{{text: strings.TrimSpace(line)}}
	}
	for _, s := range schedulers {
		if s.textIn != nil && takesApart(line, s.textIn) {
			clues = append(clues, clue{takesApart: s})
		}
	}
	return clues
}

func withoutComment(line string) string {
	if at := commentStart(line); at >= 0 {
		line = line[:at]
	}
	return strings.TrimRight(line, " \t\r")
}

// schedulesAtATime reports whether a line speaks of scheduling, and it or one of the
// lines below that continue it gives a time.
func schedulesAtATime(line string, below []byte) bool {
	if !schedulingWord().MatchString(line) {
		return false
	}
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	depth := indent(line) + 1
	if strings.HasSuffix(line, ",") { // it is itself one argument among others
		depth--
	}
	for next := range strings.Lines(string(below)) {
		next = withoutComment(strings.TrimSuffix(next, "\n"))
		// A line that speaks of scheduling too is looked at in its own turn.
		if givenTime().MatchString(line) || indent(next) < depth || schedulingWord().MatchString(next) {
			break
		}
		line = next
	}
	return givenTime().MatchString(line)
}

var (
	comparedWhole   = lazy(`^\)? *[!=]==? *["'` + "`]")
	switchedOrShown = lazy(`(?:\bswitch *\(?|["'] *[!=]==?|\blog\(.*) *[\w.]*$`)
)

// takesApart reports whether a line uses an expression's text in a way that an edit
// could break unseen. Code that compares the whole text spells it out, and so pins
// just that expression.
func takesApart(line string, text lazyRegexp) bool {
	return slices.ContainsFunc(text().FindAllStringIndex(line, -1), func(at []int) bool {
		return !comparedWhole().MatchString(line[at[1]:]) && !switchedOrShown().MatchString(line[:at[0]])
	})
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
