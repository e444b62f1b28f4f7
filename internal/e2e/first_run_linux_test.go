package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sticker-bot/internal/testharness"
)

// startOnTerminal starts p on a new pseudoterminal, and returns its master side. The terminal's echo reaches p.output.
func (e *environment) startOnTerminal(p *process) *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	requireNoError(e.t, err)
	requireNoError(e.t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	requireNoError(e.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	requireNoError(e.t, err)
	defer terminal.Close()

	p.Stdin, p.Stdout, p.Stderr, p.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	e.t.Cleanup(func() { master.Close() })
	e.startProcess(p)             // when it is killed, its children get SIGHUP
	go io.Copy(&p.output, master) //nolint:errcheck // it returns EIO when the terminal's last process ends
	return master
}

// assertFirstRunMakesPack runs p on a terminal with no settings, and acts as a new organizer: it
// answers both prompts, opens the owner link, makes a pack, and presses Ctrl+C.
func (e *environment) assertFirstRunMakesPack(p *process) {
	terminal := e.startOnTerminal(p)
	typeSecret := func(prompt, secret string) {
		e.waitForOutput(p, prompt)
		e.waitUntil("the terminal's echo is off", func() bool {
			state, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			return err == nil && state.Lflag&unix.ECHO == 0
		})
		fmt.Fprintln(terminal, secret)
	}
	typeSecret(`(?s)@BotFather.*Bot token \(`, "123456:mistyped-token")
	typeSecret(`(?s)Telegram rejected it.*Bot token \(`, testharness.BotToken)
	typeSecret(`(?s)aistudio\.google\.com.*API key \(`, testharness.GeminiKey)

	codes := e.waitForOutput(p, `(?s)Guests' link: \S+start=(\w+).*start=(owner_[\w-]+)\s`)
	if info, err := os.Stat(filepath.Join(p.Dir, ".env")); err != nil || info.Mode() != 0o600 {
		e.t.Errorf(".env: %v, %v; expected mode 0600", info, err)
	}
	e.sendCommand("/start "+codes[2], "")
	e.sendCommand("/status", "Packs: 0")
	guest := e.addGuest(0)
	e.admitWithCode(codes[1], guest)
	guest.SendPhoto(newSelfie(guest.ID))
	e.assertOneOwnSet(guest)

	fmt.Fprint(terminal, "\x03")
	e.waitForOutput(p, "stopping")
	_ = p.Wait() // go run exits with 1 after an interrupt
}

func TestFirstRunOnTerminalMakesPack(t *testing.T) {
	t.Parallel()
	e := newUnconfiguredEnvironment(t)
	e.assertRun(e.newProcess(), 1, "TELEGRAM_BOT_TOKEN", "sticker-bot init")
	bot := e.newProcess()
	e.assertFirstRunMakesPack(bot)
	if !bot.ProcessState.Success() {
		t.Errorf("after Ctrl+C: %v, expected exit code 0", bot.ProcessState)
	}
}
