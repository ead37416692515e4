package logs

// Names numbers the clients of a log from 1; 0 is the empty name.
type Names struct {
	names   []string
	numbers map[string]uint32
}

func newNames() Names { return Names{[]string{""}, map[string]uint32{"": 0}} }

// Len returns one more than the highest number.
func (n *Names) Len() int { return len(n.names) }

// Name returns the name that has a number, cut short if it is very long.
func (n *Names) Name(number int) string {
	name := n.names[number]
	if len(name) > maxName {
		return name[:maxName] + "…"
	}
	return name
}

func (n *Names) number(text []byte) uint32 {
	number, known := n.numbers[string(text)]
	if !known {
		name := string(text)
		number = uint32(len(n.names))
		n.names, n.numbers[name] = append(n.names, name), number
	}
	return number
}
