// Package cli is the command line: it parses arguments, calls the other packages, and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"sticker-bot/internal/app/core"
	"sticker-bot/internal/config"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Process holds what a command takes from the operating system.
type Process struct {
	Environ        []string
	EnvFile        string // the path of .env
	EnvTemplate    string // the text of .env.example
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	HTTP           *http.Client // nil for the real network
}

// usageError is an error in a command's arguments.
type usageError string

func (e usageError) Error() string { return string(e) }

// Run executes the command that args select, and returns the exit code.
func (p Process) Run(ctx context.Context, args []string) int {
	root := p.newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(p.Stderr, "sticker-bot:", line)
	}
	if _, isUsageError := errors.AsType[usageError](err); isUsageError {
		fmt.Fprintf(p.Stderr, "Usage: %s\nSee %s --help.\n", command.UseLine(), command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func (p Process) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "sticker-bot",
		Long: "sticker-bot turns event guests' selfies into Telegram sticker packs. With no command, it runs the bot.\n\n" +
			"Settings come from the environment, then from .env, which `sticker-bot init` writes with an explanation of each.",
		Version: fmt.Sprintf("%s %s %s/%s", getVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			message := fmt.Sprintf("there is no command %q", args[0])
			if suggestions := command.SuggestionsFor(args[0]); len(suggestions) > 0 {
				message += "; did you mean " + suggestions[0] + "?"
			}
			return usageError(message)
		},
		RunE:                       func(command *cobra.Command, _ []string) error { return p.runBot(command.Context()) },
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
	}
	root.AddCommand(p.newInitCommand(), p.newDemoCommand(), p.newCheckCommand(), p.newPlanCommand(), p.newPackCommand(), p.newCutCommand())
	for _, command := range root.Commands() {
		command.Args = newOperandValidator(command.Annotations[operandAnnotation])
		command.DisableFlagsInUseLine = true
	}
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.SetVersionTemplate("sticker-bot {{.Version}}\n")
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Usage:{{if .Runnable}}\n  ", "Usage:{{if .Runnable}} ", 1))
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError(err.Error()) })
	return root
}

func init() {
	cobra.MousetrapHelpText = "" // lets a double click on Windows start the bot
}

// operandAnnotation is the key in cobra.Command.Annotations of the name of a command's one file operand.
const operandAnnotation = "operand"

// newOperandValidator returns a validator that requires one operand, or none if operandName is empty.
func newOperandValidator(operandName string) cobra.PositionalArgs {
	expectedCount := min(len(operandName), 1)
	return func(_ *cobra.Command, operands []string) error {
		switch {
		case len(operands) < expectedCount:
			return usageError("name the file to read, as " + operandName)
		case len(operands) > expectedCount:
			return usageError(fmt.Sprintf("unexpected argument %q", operands[expectedCount]))
		}
		return nil
	}
}

// getVersion returns the version that the go command stamped: a tag, or the commit and its time.
func getVersion() string {
	if build, isFound := debug.ReadBuildInfo(); isFound && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "development build"
}

// loadConfig reports the errors of the variables and of the EVENT_LOGO file together.
func (p Process) loadConfig(requiredKeys config.RequiredKeys) (config.Config, error) {
	cfg, err := config.Load(p.Environ, p.EnvFile, requiredKeys)
	_, logoErr := core.LoadLogo(cfg)
	return cfg, errors.Join(err, logoErr)
}

func (p Process) newDependencies(logOutput io.Writer) core.Dependencies {
	dependencies := core.NewDefaultDependencies(logOutput)
	dependencies.HTTP = cmp.Or(p.HTTP, dependencies.HTTP)
	return dependencies
}

// runWithConfig prints the settings' warnings, calls run if they are valid, and redacts their secrets from its error.
func (p Process) runWithConfig(requiredKeys config.RequiredKeys, run func(config.Config) error) error {
	cfg, err := p.loadConfig(requiredKeys)
	for _, warning := range cfg.Warnings {
		fmt.Fprintln(p.Stderr, "sticker-bot: warning:", warning)
	}
	if err == nil {
		err = run(cfg)
	}
	return redactError(cfg, err)
}

// redactError returns err itself unless its text has one of cfg's secrets.
func redactError(cfg config.Config, err error) error {
	if err != nil {
		if message := cfg.NewRedactor().RedactText(err.Error()); message != err.Error() {
			return errors.New(message)
		}
	}
	return err
}
