package logs

// LimitLines lowers the limit to what a test can reach.
func (r *Reader) LimitLines(lines int) { r.maxLines = lines }
