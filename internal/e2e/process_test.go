package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"sticker-bot/internal/testharness"
)

// process is a command, and the buffer for its standard output and standard error.
type process struct {
	*exec.Cmd
	output testharness.LogBuffer
}

// newProcess returns the environment's binary with args, not yet started.
func (e *environment) newProcess(args ...string) *process {
	p := &process{Cmd: exec.Command(e.binaryPath, args...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = e.directory, e.variables, &p.output, &p.output
	return p
}

// startProcess starts p. When the test ends, it kills p and checks its output for secrets and panics.
func (e *environment) startProcess(p *process) *process {
	requireNoError(e.t, p.Start())
	e.t.Cleanup(func() {
		p.kill()
		output := p.output.String()
		for _, text := range []string{testharness.BotToken, testharness.GeminiKey, testharness.OpenAIKey, testharness.PanelPassword, "panic"} {
			if strings.Contains(output, text) {
				e.t.Errorf("%v printed %q", p.Args, text)
			}
		}
		if e.t.Failed() {
			e.t.Logf("the end of the output of %v:\n%s", p.Args, output[max(len(output)-2000, 0):])
		}
	})
	return p
}

func (e *environment) startBot() *process { return e.startProcess(e.newProcess()) }

// kill sends SIGKILL, and waits for the process to end.
func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended already
	_ = p.Wait()
}

// assertRun runs p to its end, and checks its exit code and that its output has each of expectedTexts.
func (e *environment) assertRun(p *process, expectedCode int, expectedTexts ...string) {
	e.t.Helper()
	_ = e.startProcess(p).Wait() // the exit code is checked below
	if code := p.ProcessState.ExitCode(); code != expectedCode {
		e.t.Errorf("%v: exit code %d, expected %d", p.Args, code, expectedCode)
	}
	assertContains(e.t, p.output.String(), expectedTexts...)
}

func assertContains(t testing.TB, output string, expectedTexts ...string) {
	t.Helper()
	for _, text := range expectedTexts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

// waitForOutput returns the submatches of pattern once the output of p has one.
func (e *environment) waitForOutput(p *process, pattern string) (submatches []string) {
	e.t.Helper()
	compiled := regexp.MustCompile(pattern)
	e.waitUntil("the output matches "+pattern, func() bool {
		submatches = compiled.FindStringSubmatch(p.output.String())
		return submatches != nil
	})
	return submatches
}
