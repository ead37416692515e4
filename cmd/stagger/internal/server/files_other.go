//go:build !unix

package server

func maxFiles() int { return 1 << 24 } // the most handles that Windows gives a process
