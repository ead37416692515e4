//go:build !linux

package runner

func unmapCode() {}
