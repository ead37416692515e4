package logs

import "slices"

// wholeLine stands for the field of an envelope that leaves its line whole.
const wholeLine = -1

// wrap returns the format of inner's lines within the given field of outer's.
func wrap(outer *format, message int, inner *format) *format {
	count := len(inner.fields)
	f := &format{
		name:        inner.name + " within " + outer.name,
		fields:      slices.Concat(inner.fields, outer.fields),
		outerFields: inner.outerFields + len(outer.fields),
		named:       inner.named,
		freeText:    inner.freeText,
	}
	if outer.name == "" {
		f.name = inner.name
	}
	f.newSplitter = func(wanted []bool) splitter {
		wantedOuter := slices.Clone(wanted[count:])
		if message != wholeLine {
			wantedOuter[message] = true
		}
		splitOuter, splitInner := outer.newSplitter(wantedOuter), inner.newSplitter(wanted[:count])
		return func(l line, cells [][]byte) lineKind {
			if kind := splitOuter(l, cells[count:]); kind != entry {
				return kind
			}
			if message != wholeLine {
				l.Text = fieldValue(cells[count+message])
			}
			if len(l.Text) == 0 && !inner.freeText || splitInner(l, cells[:count]) != entry {
				return otherMessage
			}
			return entry
		}
	}
	return f
}

// isInner reports whether a field is the program's own, and not an envelope's.
func (f *format) isInner(field int) bool { return field < len(f.fields)-f.outerFields }

// callers returns the program's own fields that are named like a caller.
func (f *format) callers() []int { return usual(f.fields[:len(f.fields)-f.outerFields], callerNames) }

// messageField returns the field of an envelope that holds a program's line, or
// -1. Docker's json-file, journalctl and Google Cloud Logging have their own
// names for it. Any other log is taken for an envelope if it names no caller.
func messageField(f *format) int {
	if i := slices.IndexFunc(f.fields, func(name string) bool { return name == "log" || name == "MESSAGE" || name == "textPayload" }); i >= 0 {
		return i
	}
	if f.callers() != nil {
		return -1
	}
	return first(usual(f.fields, "message msg"))
}
