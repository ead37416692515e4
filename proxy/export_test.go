package proxy

// FlushLog waits for the lines that have been logged so far.
func (p *Proxy) FlushLog() { p.logQueue.Flush() }
