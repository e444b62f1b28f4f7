package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sticker-bot/internal/app"
	"sticker-bot/internal/config"
	"sticker-bot/internal/demo"
)

// runBot serves until ctx ends. With no settings, it first runs init if standard input is a terminal.
func (p Process) runBot(ctx context.Context) error {
	if cfg, err := config.Load(p.Environ, p.EnvFile, config.RequireBotKeys); cfg.TelegramToken == "" && !p.hasEnvFile() {
		input := newSecretReader(p.Stdin)
		if !input.isTerminal() {
			return errors.Join(err, errors.New("run `sticker-bot init` to write .env, or `sticker-bot demo` to try the bot with no keys"))
		}
		fmt.Fprint(p.Stdout, "There are no settings yet. Answer two questions to write them and start the bot,\n"+
			"or press Ctrl+C and run `sticker-bot demo` to try it with no keys.\n\n")
		if err := p.runInit(ctx, input); err != nil {
			return err
		}
	}
	return p.runWithConfig(config.RequireBotKeys, func(cfg config.Config) error {
		return app.Serve(ctx, cfg, p.newDependencies(p.Stderr), p.Stdout)
	})
}

func (p Process) newDemoCommand() *cobra.Command {
	command := &cobra.Command{Use: "demo [--addr HOST:PORT]", Short: "Try the bot in a browser, with no keys and no network"}
	address := command.Flags().String("addr", "127.0.0.1:8090", "serve the page at `HOST:PORT`")
	command.RunE = func(command *cobra.Command, _ []string) error { return demo.Run(command.Context(), *address, p.Stdout) }
	return command
}
