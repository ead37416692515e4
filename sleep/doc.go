// Package sleep plans the wakes of a device that fetches and deep-sleeps.
package sleep
