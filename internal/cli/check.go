package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sticker-bot/internal/app"
	"sticker-bot/internal/config"
	"sticker-bot/internal/preflight"
)

func (p Process) newCheckCommand() *cobra.Command {
	command := &cobra.Command{Use: "check [--draw]", Short: "Test every setting against the real services (free)"}
	shouldGenerate := command.Flags().Bool("draw", false, "also generate one full sheet with each model and review it, which proves that the keys can pay (paid)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, configErr := p.loadConfig(config.RequireBotKeys)
		hasFailure := false
		printResult := func(result preflight.Result) {
			fmt.Fprintf(p.Stdout, "%-5s %-15s %s\n", result.Severity, result.Subject, result.Message)
			hasFailure = hasFailure || result.Severity == preflight.SeverityError
		}
		preflight.Check{
			Config: cfg, ConfigError: configErr, Dependencies: p.newDependencies(io.Discard), ConnectTelegram: app.ConnectTelegram,
			ShouldGenerate: *shouldGenerate, OnResult: printResult,
		}.Run(command.Context())
		if hasFailure {
			return errors.New("not ready for the event; fix the lines marked FAIL")
		}
		fmt.Fprintln(p.Stdout, "Ready for the event.")
		return nil
	}
	return command
}
