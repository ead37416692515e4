package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/load"
)

func measureRun(b *bench) error {
	for _, measure := range []func() error{b.runStartUp, b.runFleet, b.runWaiting, b.runKills} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

const (
	runMembers = 200
	runPeriod  = 10 * time.Second
)

func (b *bench) runFleet() error {
	ours, err := b.peakOfProcesses(b.stagger, "run", "--every", runPeriod.String(), "--job", "bench", "--", "date", "+%s")
	if err != nil {
		return err
	}
	random, err := b.peakOfProcesses("bash", "-c", fmt.Sprintf("sleep $((RANDOM %% %d)); while :; do date +%%s; sleep %[1]d; done", runPeriod/time.Second))
	if err != nil {
		return err
	}
	row(fmt.Sprintf("%d processes started together, every %v: peak starts a second", runMembers, runPeriod), ours,
		"sleep $((RANDOM % 10)) "+random, fmt.Sprint("floor ", load.Floor(runMembers, runPeriod)))
	return nil
}

// peakOfProcesses runs a fleet for two periods. Each member prints the Unix
// time whenever it starts its work.
func (b *bench) peakOfProcesses(argv ...string) (string, error) {
	log, err := os.CreateTemp(b.dir, "starts")
	if err != nil {
		return "", err
	}
	defer log.Close()
	first := time.Now().Unix()
	for i := range runMembers {
		member := exec.Command(argv[0], argv[1:]...)
		member.Env = append(os.Environ(), "STAGGER_ID=web-"+strconv.Itoa(i))
		member.Stdout = log
		if err := startInGroup(member); err != nil {
			return "", err
		}
		defer killGroup(member)
	}
	time.Sleep(2 * runPeriod)
	text, err := os.ReadFile(log.Name())
	if err != nil {
		return "", err
	}
	starts := make(load.Series, time.Now().Unix()-first+1)
	for line := range strings.FieldsSeq(string(text)) {
		second, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			return "", err
		}
		starts[second-first]++
	}
	peak, _ := starts.Peak()
	return fmt.Sprintf("%d, of %d starts", peak, starts.Total()), nil
}

func startInGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func killGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_ = cmd.Wait()
}

// runStartUp takes the two in turn, so that they meet the same noise.
func (b *bench) runStartUp() error {
	const runs = 301
	var times [2][runs]time.Duration
	for run := range runs {
		for i, argv := range [][]string{{b.stagger, "run", "--window", "0", "--", "true"}, {"bash", "-c", "sleep 0; exec true"}} {
			start := time.Now()
			if err := exec.Command(argv[0], argv[1:]...).Run(); err != nil {
				return err
			}
			times[i][run] = time.Since(start)
		}
	}
	median := func(i int) string {
		slices.Sort(times[i][:])
		return fmt.Sprintf("%.1f ms", times[i][runs/2].Seconds()*1000)
	}
	row("run --window 0 -- true", median(0), "bash with sleep 0 "+median(1))
	return nil
}

func (b *bench) runWaiting() error {
	const watched = 10 * time.Second
	const copies = 20 // of each, since what a copy costs depends on how many share its code
	var figures []string
	for _, argv := range [][]string{{b.stagger, "run", "--cron", "@yearly", "--tz", "Europe/Berlin", "--", "true"}, {"sleep", "600"}} {
		var cmd *exec.Cmd
		for range copies {
			cmd = exec.Command(argv[0], argv[1:]...)
			if err := startInGroup(cmd); err != nil {
				return err
			}
			defer killGroup(cmd)
		}
		time.Sleep(time.Second) // for start-up to pass
		before, _, err := usageOfWaiting(cmd.Process.Pid)
		if err != nil {
			return err
		}
		time.Sleep(watched)
		after, memory, err := usageOfWaiting(cmd.Process.Pid)
		if err != nil {
			return err
		}
		figures = append(figures, fmt.Sprintf("%s, %d µs", memory, (after-before).Microseconds()))
	}
	row(fmt.Sprintf("One of %d waiting copies: memory (PSS), and CPU in %v", copies, watched), figures[0], "sleep "+figures[1])
	return nil
}

// usageOfWaiting reads the scheduler's own count, which is finer than the
// ticks that ps shows.
func usageOfWaiting(pid int) (cpu time.Duration, memory string, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		return 0, "", fmt.Errorf("process %d has no scheduler statistics", pid)
	}
	for _, thread := range threads {
		ns, err := numberAfter(thread, "")
		if err != nil {
			return 0, "", err
		}
		cpu += time.Duration(ns)
	}
	// PSS divides each page among the processes that share it.
	kB, err := numberAfter(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "\nPss:")
	return cpu, fmt.Sprintf("%.1f MB", float64(kB)/1024), err
}

func numberAfter(path, label string) (n int64, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(text, []byte(label))
	_, err = fmt.Sscan(string(rest), &n)
	return n, err
}

// runKills kills a process that does little but save its state.
func (b *bench) runKills() error {
	const kills = 200
	state := filepath.Join(b.dir, "killed")
	opened := 0
	for range kills {
		busy := exec.Command(b.stagger, "run", "--every", "1ms", "--state", state, "--", "true")
		if err := startInGroup(busy); err != nil {
			return err
		}
		time.Sleep(rand.N(40 * time.Millisecond))
		killGroup(busy)
		if exec.Command(b.stagger, "run", "--window", "0", "--state", state, "--", "true").Run() == nil {
			opened++
		}
	}
	row("kill -9 at a random moment: the next copy opens the state file", fmt.Sprintf("%d of %d", opened, kills))
	return nil
}
