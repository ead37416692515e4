package crontab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// maxVisits bounds the values looked at in one file. Aliases of aliases can make
// a few lines stand for billions.
const maxVisits = 2_000_000

var (
	documentStart = lazy(`^---(\s|$)`)
	windowPlace   = lazy(`(?i)window$|\w_?windows$`) // and not the system
	period        = lazy(`^[\d.]+[ .]?(?:[smhdw]\b|sec|min|hour|day|week)`)
	errorPrefix   = lazy(`^yaml: (line \d+: )?`)
)

func isScheduleKey(key string) bool { return key == "schedule" || key == "cron" }

// likeScheduleKey also takes such keys as backupSchedule, schedules and cron_expression.
func likeScheduleKey(key string) bool {
	key = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(key, "s"), "expression"), "_-")
	return strings.HasSuffix(key, "schedule") || strings.HasSuffix(key, "cron")
}

// nearScheduleKey also takes keys that may lead to a schedule, or give a part of one.
func nearScheduleKey(key string) bool {
	return likeScheduleKey(key) || strings.Contains(key, "cron") || key == "every"
}

// A manifest is a YAML, JSON or TOML file that is being searched.
type manifest struct {
	*source
	file   *file
	by     string
	found  []candidate
	visits int
}

func readManifest(f *file, by string) ([]candidate, error) {
	m := manifest{source: f.source, file: f, by: by}
	if f.format == tomlFormat {
		root, err := tomlTree(m.source)
		m.search(root, err, 1, len(m.lineStarts))
	} else if !m.readJSON() {
		// Each document is parsed alone, so that a broken one does not hide the next.
		first := 1
		for n, line := range m.lines {
			if strings.HasPrefix(line, "---") && documentStart().MatchString(line) {
				m.readYAML(first, n)
				first = n
			}
		}
		m.readYAML(first, len(m.lineStarts))
	}
	if m.visits > maxVisits {
		return nil, fmt.Errorf("with its aliases written out it has more than %d values", maxVisits)
	}
	return m.found, nil
}

// readJSON reports whether the file is JSON, perhaps with comments.
func (m *manifest) readJSON() bool {
	text := m.text[m.start(1):]
	if m.file.format == jsonFormat && !json.Valid([]byte(text)) {
		plain, _ := hujson.Standardize([]byte(text)) // it keeps every offset
		text = string(plain)
	}
	if !json.Valid([]byte(text)) {
		return false
	}
	tree := jsonTree{json.NewDecoder(strings.NewReader(text)), text, m.start(1)}
	tree.UseNumber()
	m.search(tree.value(false), nil, 1, len(m.lineStarts))
	return true
}

// readYAML reads the lines from first up to end.
func (m *manifest) readYAML(first, end int) {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(m.between(first, end)), &document)
	root := &node{}
	if err == nil && len(document.Content) > 0 {
		tree := yamlTree{source: m.source, linesBefore: first - 1, anchors: map[*yaml.Node]*node{}}
		root = tree.convert(document.Content[0])
	}
	m.search(root, err, first, end)
}

// search looks for schedules in a document, or for clues in its lines if it could not be parsed.
func (m *manifest) search(root *node, err error, first, end int) {
	if err == nil {
		m.visit(root, trail{candidate: candidate{scheduler: schedulerOf(m.file, root)}})
		return
	}
	text := m.between(first, end)
	skip := skip{"the file around it is not valid: " + errorPrefix().ReplaceAllString(err.Error(), ""), inBrokenFile}
	if strings.Contains(strings.ReplaceAll(text, "${{", ""), "{{") || strings.Contains(text, "{%") { // ${{ is a workflow's own
		skip = isTemplate
	}
	for clue := range findClues([]byte(text), true) {
		m.found = append(m.found, clue.candidate(first-1, skip))
	}
}

// A trail is what is known of a value from those above it.
type trail struct {
	candidate
	keys      string // from the document or object down, joined by dots
	scheduled bool   // the value stands where its scheduler looks for schedules
	// nearSchedule means that its key is at least one such as cron_jobs.
	nearSchedule bool
	isItem       bool
}

// isProse reports whether a value is only about schedules, as in a schema, or is a copy of one.
func isProse(c child) bool {
	switch c.key {
	case "description", "default", "example", "examples", "kubectl.kubernetes.io/last-applied-configuration":
		return !slices.ContainsFunc(c.children, func(c child) bool { return c.text == "" || c.key != "" })
	}
	return c.key == "openapiv3schema"
}

// visit looks for schedules in n.
func (m *manifest) visit(n *node, t trail) {
	m.visits += 1 + len(n.children)
	if m.visits > maxVisits {
		return
	}
	metadata := n.get("metadata")
	if t.keys != "" && isObject(m.file, n) {
		t.scheduler, t.keys, t.nearSchedule = schedulerOf(m.file, n), "", false
	}
	switch {
	case t.scheduler.dialect == nil:
		return
	case t.scheduled && n.computed():
		t.Line, t.offset, t.skip = m.lineOf(n.offset), -1, cmp.Or(t.skip, isTemplate)
		t.Schedule = strings.TrimSpace(m.line(t.Line))
		m.found = append(m.found, t.candidate)
		return
	case n.text != "" && t.scheduled:
		m.add(n, t.candidate)
	case n.text != "" && n.promising && !n.searched:
		m.addClues(n, t)
	}
	name := nameOf(n, t.isItem)
	t.Name, t.Namespace = cmp.Or(name, t.Name), cmp.Or(metadata.get("namespace").text, t.Namespace)
	if t.keys != "" && name != "" {
		t.place += "." + name
	}
	if m.by != "" {
		value := n.get(m.by)
		t.group = cmp.Or(value.text, value.get("name").text, metadata.get(m.by).text, metadata.get("labels").get(m.by).text, t.group)
	}
	if isOneOf(n.get("enabled", "enable"), "false", "no", "off") || isOneOf(n.get("disabled", "disable"), "true", "yes", "on") {
		t.skip = isSuspended
	}
	first := len(m.found)
	for _, child := range n.children {
		if !isProse(child) {
			m.visitChild(n, child, t, name != "")
		}
	}
	if len(m.found) == first && (t.nearSchedule && slices.ContainsFunc(n.children, givesTime) || givesPeriod(n.get("every"))) {
		t.Line, t.offset, t.skip = m.lineOf(n.offset), -1, cmp.Or(t.skip, skip{"it is written as separate keys", otherDialect})
		m.found = append(m.found, t.candidate)
	}
	// An object's name is the one by which people know its job.
	if object := metadata.get("name").text; object != "" {
		for i := range m.found[first:] {
			if c := &m.found[first+i]; len(m.found) == first+1 || c.Name == object {
				c.Name = object
			} else {
				c.Name = object + "/" + c.Name
			}
		}
	}
}

// givesTime reports whether a member says when something runs, as "hour: 2" does to
// Ansible and "rate: rate(1 day)" to AWS.
func givesTime(c child) bool {
	return c.text != "" && (slices.Contains([]string{"minute", "hour", "every", "interval", "job"}, c.key) || timeInWords().MatchString(c.text))
}

// givesPeriod reports whether the value of "every" is a time, as in "every: 30m" and
// "every: [30m, first_in: 1m]", and not a number of steps.
func givesPeriod(n *node) bool {
	if len(n.children) > 0 {
		n = n.children[0].node
	}
	return period().MatchString(n.text)
}

func (m *manifest) visitChild(parent *node, child child, t trail, named bool) {
	t.isItem = child.key == ""
	if !t.isItem {
		if !child.promising && !t.promisesBelow(child.key) {
			return
		}
		t.keys = strings.TrimPrefix(t.keys+"."+child.key, ".")
		if !isScheduleKey(child.key) {
			t.place = strings.TrimPrefix(t.place+"."+child.name, ".")
		}
		if t.scheduler.keys != nil {
			t.scheduled = t.scheduler.keys().MatchString(t.keys)
		} else {
			t.scheduled, t.guessed, t.nearSchedule = likeScheduleKey(child.key), !isScheduleKey(child.key), nearScheduleKey(child.key)
		}
		if t.scheduled {
			m.takeSettings(&t.candidate, parent, child)
		} else if !named && t.scheduler.keys == nil && child.key != "spec" && child.key != "items" {
			t.Name = child.name
		}
	}
	for _, line := range child.lines {
		t.readMarks(m.source, line)
	}
	m.visit(child.node, t)
	if t.scheduled && child.text != "" && child.lines != nil {
		m.schedules[child.lines[0]] = m.lineOf(child.offset)
	}
}

// promisesBelow reports whether a key may lead to a schedule though nothing in its
// value looks like one.
func (t trail) promisesBelow(key string) bool {
	return nearScheduleKey(key) || t.scheduler == prow || t.scheduler == dependabot
}

// nameOf returns what a mapping calls itself. An item of a list has no key to go by,
// so it may also be named by what it does.
func nameOf(n *node, isItem bool) string {
	if ecosystem := n.get("package-ecosystem").text; ecosystem != "" {
		return strings.TrimSpace(ecosystem + " " + n.get("directory").text)
	}
	name := cmp.Or(n.get("metadata").get("name").text, n.get("name").text)
	if name == "" && isItem && n.get("schedule", "cron").text != "" {
		return n.get("id", "path", "job", "task", "command", "url").text
	}
	return name
}

// takeSettings reads the keys that stand beside a schedule.
func (m *manifest) takeSettings(c *candidate, n *node, schedule child) {
	c.zone = cmp.Or(n.get("timezone", "time_zone", "time-zone", "cron_timezone", "tz").text, c.zone)
	if n.get("duration").text != "" || windowPlace().MatchString(c.place) { // as in Argo CD's sync windows
		c.pinned = cmp.Or(c.pinned, "by its duration or its key, it may open a window and not start a job")
	}
	switch suspend := n.get("suspend", "suspended", "paused"); {
	case isOneOf(suspend, "true", "yes", "on"), isOneOf(n.get("status"), "disabled"), schedule.text == "-":
		c.skip = isSuspended
	case template().MatchString(suspend.text):
		c.skip = isTemplate
	case strings.HasSuffix(schedule.key, "interval"):
		c.skip = isInterval
	}
	if c.scheduler == dependabot && schedule.key == "time" {
		c.dates = dependabotDates(n)
	}
	if seconds := n.get("startingdeadlineseconds"); seconds.exists() {
		c.deadline.seconds = seconds.text
	} else if c.scheduler.catchUp == byDeadline && len(schedule.lines) <= 1 { // and not merged in from elsewhere
		c.deadline.add = m.deadlineBeside(n, schedule)
	}
}

// dependabotDates returns the dates of a schedule that gives a time of day.
func dependabotDates(schedule *node) string {
	return map[string]string{
		"daily": "* * 1-5", "weekly": "* * " + cmp.Or(schedule.get("day").text, "monday"), "monthly": "1 * *",
		"quarterly": "1 */3 *", "semiannually": "1 1,7 *", "yearly": "1 1 *",
	}[schedule.get("interval").text]
}

// deadlineBeside returns the edit that adds startingDeadlineSeconds to the mapping
// that holds a schedule, in the style of that mapping.
func (m *manifest) deadlineBeside(n *node, schedule child) edit {
	line := m.lineOf(schedule.at)
	indent, newline := m.text[m.start(line):schedule.at], "\n"
	if strings.HasSuffix(m.between(1, 2), "\r\n") {
		newline = "\r\n"
	}
	setting := fmt.Sprint("startingDeadlineSeconds: ", Deadline.Seconds())
	if m.text[schedule.at] == '"' {
		setting = fmt.Sprint(`"startingDeadlineSeconds": `, Deadline.Seconds())
	}
	switch {
	case !n.flow && strings.TrimSpace(indent) != "": // as after the ? of an explicit key
		return edit{}
	case !n.flow:
		last := max(line, m.lineOf(schedule.offset))
		return insert(m.start(last)+len(m.line(last)), newline+indent+setting+" # against an extra run; may go after the first run at this time")
	case strings.TrimSpace(indent) == "":
		return insert(schedule.at, setting+","+newline+indent)
	}
	return insert(schedule.at, setting+", ")
}

func isOneOf(n *node, words ...string) bool { return slices.Contains(words, strings.ToLower(n.text)) }

func (m *manifest) add(n *node, c candidate) {
	if isOneOf(n, "true", "false") { // as in "cron: true", which switches something on
		return
	}
	if strings.Contains(n.text, "\n") && n.promising && len(strings.Fields(n.text)) > 7 { // a crontab, under a key such as "cron"
		m.addClues(n, trail{candidate: c})
		return
	}
	n.searched = true
	c.Line, c.Schedule, c.offset = m.lineOf(n.offset), n.text, n.offset
	c.readMarks(m.source, c.Line)
	m.schedules[c.Line] = c.Line
	m.found = append(m.found, c)
}

// addClues lists the expressions in a value that is no schedule to its scheduler, such
// as a condition, a Kustomize patch or a crontab in a ConfigMap.
func (m *manifest) addClues(n *node, t trail) {
	n.searched = true
	why := cmp.Or(t.skip, skip{"it stands in other text, or under a key that stagger does not know; give stagger the rendered file, or the text alone", inText})
	if t.scheduler.keys != nil { // stagger knows where this scheduler's schedules are
		why = skip{}
	}
	for clue := range findClues([]byte(`"`+n.text), true) { // the quote lets a name stand alone
		// A workflow that no other calls reads only its own schedules.
		readsOthers := clue.takesApart != nil && (t.scheduler != githubActions || strings.Contains(m.text, "workflow_call"))
		if readsOthers || clue.expression && (why.reason != "" || !clue.setting) {
			c := clue.candidate(m.lineOf(n.offset)-1, why)
			c.Name, c.Namespace, c.place = t.Name, t.Namespace, t.place
			m.found = append(m.found, c)
		}
	}
}
