package logs

import (
	"bytes"
	"slices"
)

// envelopes are what log collectors put around a program's lines. The last
// field of each is the line itself, which may be in any other format.
var envelopes = []*format{
	fixed("syslog", "time host program message", splitSyslog5424),
	fixed("a container runtime's log", "time message", splitCRI),
	fixed("syslog", "time host program message", splitSyslog),
	fixed("the output of docker logs", "time message", splitDocker),
	fixed("the output of kubectl logs", "pod message", splitKubectl),
	fixed("the output of docker compose logs", "host message", splitCompose),
	fixed("a console log", "time message", splitConsole),
}

// messageFields hold the line in an envelope of JSON: Docker's json-file,
// journalctl -o json, and Google Cloud Logging.
var messageFields = []string{"log", "MESSAGE", "textPayload"}

// wrap returns the format of inner's lines within the given field of outer's.
func wrap(outer *format, message int, inner *format) *format {
	count := len(inner.fields)
	return &format{
		name:        inner.name + " within " + outer.name,
		fields:      slices.Concat(inner.fields, outer.fields),
		outerFields: inner.outerFields + len(outer.fields),
		newSplitter: func(wanted []bool) splitter {
			wantedOuter := slices.Clone(wanted[count:])
			wantedOuter[message] = true
			splitOuter, splitInner := outer.newSplitter(wantedOuter), inner.newSplitter(wanted[:count])
			return func(l line, cells [][]byte) lineKind {
				if kind := splitOuter(l, cells[count:]); kind != entry {
					return kind
				}
				if l.Text = bytes.TrimSpace(cells[count+message]); len(l.Text) == 0 || splitInner(l, cells[:count]) != entry {
					return otherMessage
				}
				return entry
			}
		},
	}
}

// splitSyslog reads the lines of RFC 3164 and of journalctl, with the time in
// any of their spellings:
//
//	<priority>Mar 13 14:00:05 host program[pid]: message
func splitSyslog(text []byte, cells [][]byte) bool {
	if text[0] == '<' {
		_, text, _ = cut(text, '>')
	}
	stamp, rest := cutStamp(text)
	host, rest, _ := cut(rest, ' ')
	tag, message, _ := cut(rest, ' ')
	tag, tagged := bytes.CutSuffix(tag, []byte(":"))
	program, _, _ := cut(tag, '[')
	copy(cells, [][]byte{stamp, host, program, message})
	return len(stamp) > 0 && tagged && isHostName(host)
}

// isHostName tells syslog from a program's own "time LEVEL module: message".
func isHostName(word []byte) bool {
	if len(word) == 0 || bytes.ContainsAny(word, "[]=\"|\t") {
		return false
	}
	return !slices.ContainsFunc([]string{"trace", "debug", "info", "notice", "warn", "warning", "error", "fatal"},
		func(level string) bool { return bytes.EqualFold(word, []byte(level)) })
}

// splitSyslog5424 reads RFC 5424:
//
//	<priority>1 time host program pid id [data] message
func splitSyslog5424(text []byte, cells [][]byte) bool {
	var words [6][]byte
	message := cutWords(text, words[:])
	if text[0] != '<' || !bytes.HasSuffix(words[0], []byte(">1")) {
		return false
	}
	if after, none := bytes.CutPrefix(message, []byte("-")); none {
		message = after
	} else {
		_, message, _ = bytes.Cut(message, []byte("] "))
	}
	copy(cells, [][]byte{words[1], words[2], words[3], message})
	return true
}

// splitCRI reads the files that containerd and CRI-O keep for Kubernetes:
//
//	time stdout F message
func splitCRI(text []byte, cells [][]byte) bool {
	var words [3][]byte
	message := cutWords(text, words[:])
	cells[0], cells[1] = words[0], message
	return string(words[1]) == "stdout" || string(words[1]) == "stderr"
}

// splitDocker reads what --timestamps makes docker logs and kubectl logs write.
func splitDocker(text []byte, cells [][]byte) bool {
	cells[0], cells[1], _ = cut(text, ' ')
	return len(cells[0]) >= len("2006-01-02T15:04:05.000000000Z") && cells[0][len("2006-01-02")] == 'T' && len(cells[1]) > 0
}

// splitKubectl reads "[pod/name/container] message".
func splitKubectl(text []byte, cells [][]byte) bool {
	text, found := bytes.CutPrefix(text, []byte("[pod/"))
	cells[0], _, _ = cut(text, '/')
	_, cells[1], _ = cut(text, ' ')
	return found
}

// splitCompose reads "name  | message".
func splitCompose(text []byte, cells [][]byte) (found bool) {
	cells[0], text, _ = cut(text, ' ')
	cells[1], found = bytes.CutPrefix(bytes.TrimLeft(text, " "), []byte("| "))
	return found
}

// splitConsole reads a time, some words, and then the fields as JSON, as Caddy
// and other users of the zap logger write to a terminal.
func splitConsole(text []byte, cells [][]byte) bool {
	stamp, rest := cutStamp(text)
	brace := bytes.IndexByte(rest, '{')
	cells[0], cells[1] = stamp, rest[max(brace, 0):]
	return len(stamp) > 0 && brace >= 0 && text[len(text)-1] == '}'
}

// cutStamp splits a line after the time that it starts with: a number, or up
// to three words of which the last has the time of day. A weekday in front, as
// in journalctl -o short-full, comes with a zone's name behind.
func cutStamp(text []byte) (stamp, rest []byte) {
	endOfWord := func(i int) int {
		for i < len(text) && text[i] != ' ' && text[i] != '\t' {
			i++
		}
		return i
	}
	end := endOfWord(0)
	if !isNumber(text[:end]) {
		colon := bytes.IndexByte(text[:min(len(text), len("Mon 2006-01-02 15:"))], ':')
		if colon < 1 || !isDigit(text[colon-1]) {
			return nil, nil
		}
		if end = endOfWord(colon); colon == len("Mon 2006-01-02 15") && end < len(text) {
			end = endOfWord(end + 1)
		}
	}
	return text[:end], text[min(end+1, len(text)):]
}
