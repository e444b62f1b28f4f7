package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"

	"golang.org/x/term"
)

// secretReader reads lines from standard input, without echo if it is a terminal.
type secretReader struct {
	terminal *os.File // nil unless the input is a terminal
	scanner  *bufio.Scanner
}

func newSecretReader(input io.Reader) *secretReader {
	if file, isFile := input.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return &secretReader{terminal: file}
	}
	return &secretReader{scanner: bufio.NewScanner(input)}
}

func (r *secretReader) isTerminal() bool { return r.terminal != nil }

// readLine returns the next line, or io.EOF. If ctx ends first, it restores the terminal's echo
// and abandons the blocked read, so r must not be used again.
func (r *secretReader) readLine(ctx context.Context) (string, error) {
	if r.isTerminal() {
		descriptor := int(r.terminal.Fd())
		state, err := term.GetState(descriptor)
		if err != nil {
			return "", err
		}
		defer term.Restore(descriptor, state) //nolint:errcheck // a terminal that is gone needs no echo
	}
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = r.readLineBlocking()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (r *secretReader) readLineBlocking() (string, error) {
	if r.isTerminal() {
		line, err := term.ReadPassword(int(r.terminal.Fd()))
		return string(line), err
	}
	if !r.scanner.Scan() {
		return "", cmp.Or(r.scanner.Err(), io.EOF)
	}
	return r.scanner.Text(), nil
}
