package crontab

import (
	"bytes"
	"path/filepath"
	"strings"
)

var (
	assignment = lazy(`^\s*([A-Za-z_]\w*|"[^"]*"|'[^']*')\s*=(.*)`)
	// Cronie takes a leading dash to mean that the job is not logged.
	jobLine = lazy(`^[ \t]*-?(@every[ \t]+\S+|@\S+|\S+(?:[ \t]+\S+){0,4})[ \t]*(.*)`)
	// likeJob tells a crontab from other text. It asks for a star, which a row of
	// numbers does not have.
	likeJob = lazy(`^[ \t]*-?((` + names + `|@reboot)[ \t]|\*[\d,/]*[ \t]+[\d*]|\d[\d,/~-]*[ \t]+([\w,/~-]+[ \t]+){0,3}\*)`)
)

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// readTable reads a crontab. One of the system has a user before each command.
func readTable(f *file, by string) (found []candidate) {
	s, path := f.source, f.name
	system := strings.HasSuffix(filepath.ToSlash(path), "etc/crontab") || filepath.Base(filepath.Dir(path)) == "cron.d"
	zone, group := "", ""
	for n, line := range s.lines {
		if isBlankOrComment(line) {
			continue
		}
		if set := assignment().FindStringSubmatch(line); set != nil {
			value := strings.Trim(set[2], " \t\"'")
			if set[1] == "CRON_TZ" { // TZ reaches the command only
				zone = value
			}
			if strings.EqualFold(set[1], by) {
				group = value
			}
			continue
		}
		c := candidate{Entry: Entry{Line: n, Schedule: strings.TrimSpace(line)}, offset: s.start(n), scheduler: cronDaemon, zone: zone, group: group}
		if at := jobLine().FindStringSubmatchIndex(line); at != nil {
			c.Schedule, c.Name, c.offset = line[at[2]:at[3]], strings.TrimSpace(line[at[4]:]), c.offset+at[2]
		}
		if afterUser := strings.IndexAny(c.Name, " \t"); system && afterUser > 0 {
			c.Name = strings.TrimSpace(c.Name[afterUser:])
		}
		if c.Name == "" && !template().MatchString(line) {
			c.skip.reason = "it is not a schedule followed by a command"
		}
		c.readMarks(s, n)
		s.schedules[n] = n
		found = append(found, c)
	}
	return found
}

// startsAsTable reports whether the first line that is not a comment or a
// setting looks like a job.
func startsAsTable(text []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte(byteOrderMark))) {
		if !isBlankOrComment(string(line)) && !assignment().Match(line) {
			return likeJob().Match(line)
		}
	}
	return false
}
