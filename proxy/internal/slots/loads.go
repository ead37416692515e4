package slots

import "math"

// loads counts the devices in each second, and finds a least-loaded second in
// constant time on average.
type loads struct {
	count   []int32
	least   int32 // the lowest count
	atLeast int   // how many seconds have it
	cursor  int
	stride  int
}

func newLoads(seconds int) loads {
	// Searching in steps of the golden ratio spreads a fleet that is smaller
	// than the period, too. A step with no common factor visits every second.
	stride := max(int(float64(seconds)/math.Phi), 1)
	for gcd(stride, seconds) != 1 {
		stride++
	}
	return loads{count: make([]int32, seconds), atLeast: seconds, stride: stride}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// choose returns the second for a new device, by the package's rule.
func (l *loads) choose(d device, arrival int) int {
	drawn, other := draw(d, len(l.count))
	if l.count[other] < l.count[drawn] {
		drawn = other
	}
	if l.count[drawn]-l.least > deepestGap {
		return drawn
	}
	if l.count[arrival] == l.least {
		return arrival
	}
	for l.count[l.cursor] != l.least {
		l.cursor = (l.cursor + l.stride) % len(l.count)
	}
	return l.cursor
}

func (l *loads) add(second int) {
	if l.count[second] == l.least {
		l.atLeast--
	}
	l.count[second]++
	if l.atLeast > 0 {
		return
	}
	l.least++
	for _, n := range l.count {
		if n == l.least {
			l.atLeast++
		}
	}
}

func (l *loads) remove(second int) {
	l.count[second]--
	switch n := l.count[second]; {
	case n < l.least:
		l.least, l.atLeast = n, 1
	case n == l.least:
		l.atLeast++
	}
}
