package test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/internal/testenv"
)

var (
	strict    = strings.Fields("-I.. -std=c99 -Wall -Wextra -pedantic -Wconversion -Wshadow -Werror")
	sanitized = strings.Fields("-O1 -no-pie -fsanitize=address,undefined -fno-sanitize-recover=all")
	esp32c3   = strings.Fields("-Os -march=rv32imc -mabi=ilp32 --specs=picolibc.specs")
)

// run returns the output of a program, which it stops if it hangs.
func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func compile(t testing.TB, compiler, source string, flags []string, more ...string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program")
	run(t, "", testenv.Program(t, compiler), slices.Concat(strict, flags, more, []string{"testdata/" + source, "-o", program})...)
	return program
}

// replay has a build of testdata/replay.c live the same lives.
func replay(t *testing.T, lives []*life, program string, args ...string) {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "lives"), string(encode(lives)))
	run(t, dir, program, args...)
	compare(t, lives, []byte(read(t, filepath.Join(dir, "wakes"))))
}

// compare checks each decision of stagger.h. The checksum stands for the whole state.
func compare(t *testing.T, lives []*life, wakes []byte) {
	t.Helper()
	file := bytes.NewReader(wakes)
	for n, l := range lives {
		got := make([]decision, len(l.decisions))
		if err := binary.Read(file, binary.LittleEndian, got); err != nil {
			t.Fatal(err)
		}
		for i, want := range l.decisions {
			if got[i] != want {
				t.Fatalf("life %d, wake %d: %+v\nC:  %+v\nGo: %+v\n%+v", n, i, l.inputs[i], got[i], want, l.config)
			}
		}
	}
}

func TestSameWakesAsGoIn10000Lives(t *testing.T) {
	program := compile(t, "gcc", "replay.c", sanitized)
	var faulty, wakes int
	for batch := range uint64(10) {
		var lives []*life
		for i := range uint64(1000) {
			l := randomLife(batch*1000+i, 100, zones...)
			lives, wakes = append(lives, l), wakes+len(l.inputs)
			faulty += int(l.decisions[0].Faults & 1)
		}
		replay(t, lives, program)
	}
	if t.Logf("%d wakes; %d lives had a fault in their settings", wakes, faulty); faulty == 0 {
		t.Error("no bad settings were tried")
	}
}

// realWeek returns a week of the sketch's settings.
func realWeek(t *testing.T, seed uint64, start time.Time) *life {
	t.Helper()
	l := &life{zone: berlin, config: realweek.Config(0x240AC4000110, berlin.location)}
	l.config.Tasks[0].AtBoot = true
	l.live(dice{rand.New(rand.NewPCG(seed, 2))}, start, func(elapsed time.Duration) bool { return elapsed > 7*day })
	if len(l.inputs) < 200 {
		t.Fatalf("the week has only %d wakes", len(l.inputs))
	}
	return l
}

// The clocks change within a week of each.
var (
	spring = time.Date(2026, 3, 25, 12, 0, 0, 0, berlin.location)
	autumn = time.Date(2026, 10, 21, 4, 0, 0, 0, berlin.location)
)

func TestSameWakesOnRISCV(t *testing.T) {
	qemu := testenv.Program(t, "qemu-system-riscv32")
	program := compile(t, "riscv64-unknown-elf-gcc", "replay.c", esp32c3, "--oslib=semihost", "--crt0=semihost",
		"-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=0x100000,--defsym=__ram=0x80100000,--defsym=__ram_size=0x100000")
	lives := []*life{realWeek(t, 0, spring), realWeek(t, 1, autumn)}
	for seed := range uint64(100) {
		lives = append(lives, randomLife(seed, 100, berlin))
	}
	// Without these extensions, the processor traps on what an ESP32-C3 lacks.
	replay(t, lives, qemu, "-M", "virt", "-cpu", "rv32,a=false,f=false,d=false", "-bios", "none",
		"-display", "none", "-semihosting", "-kernel", program)
}

func TestFitsIn7KBAndCallsLittle(t *testing.T) {
	linked, err := elf.Open(compile(t, "riscv64-unknown-elf-gcc", "size.c", esp32c3,
		"-nostdlib", "-Wl,--entry=api,--unresolved-symbols=ignore-all"))
	if err != nil {
		t.Fatal(err)
	}
	defer linked.Close()
	size := linked.Section(".text").Size // picolibc's linker script puts constants there too
	if t.Logf("%d bytes", size); size < 1024 || size > 7*1024 {
		t.Errorf("code and constants take %d bytes", size)
	}

	// The heap, floating point or the OS would show as a call.
	object := compile(t, "riscv64-unknown-elf-gcc", "size.c", esp32c3, "-c")
	allowed := regexp.MustCompile(`^(mem(cpy|set)|__u?(div|mod)di3)$`)
	for name := range strings.FieldsSeq(run(t, "", testenv.Program(t, "riscv64-unknown-elf-nm"), "-uj", object)) {
		if !allowed.MatchString(name) {
			t.Errorf("the header calls %s", name)
		}
	}
}

func FuzzSleepHeader(f *testing.F) {
	for _, value := range []string{
		"287.412", "300", "0.000", "1.5", "2.", "7.12345", "31708800.999", "999999999", "4294967297",
		"", "-5", ".5", "1e3", "1,5", "12 s", "NaN",
	} {
		f.Add(value, uint16(0))
		f.Add(value, uint16(2500))
	}
	program := compile(f, "gcc", "header.c", sanitized)
	if got := run(f, "", program, "0"); got != "0" {
		f.Errorf("NULL gives %s", got)
	}
	seconds := regexp.MustCompile(`^0*\d{1,9}(\.\d{0,3}|$)`)
	f.Fuzz(func(t *testing.T, value string, sinceMS uint16) {
		if strings.Contains(value, "\x00") {
			t.Skip("not a C string")
		}
		var want int64
		if number := seconds.FindString(value); number != "" && strings.Trim(value[len(number):], "0123456789") == "" {
			d, _ := time.ParseDuration(number + "s")
			want = max(d.Milliseconds()-int64(sinceMS), 1)
		}
		if got := run(t, "", program, strconv.Itoa(int(sinceMS)), value); got != strconv.FormatInt(want, 10) {
			t.Errorf("%q, %d ms on, gives %s, want %d", value, sinceMS, got, want)
		}
	})
}
