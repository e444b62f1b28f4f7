package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sticker-bot/internal/app"
	"sticker-bot/internal/config"
	"sticker-bot/internal/job"
	"sticker-bot/internal/preflight"
)

func (p Process) newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Ask for the bot token and an API key, verify them, and write .env",
		Long: "Reads the bot token and then a Gemini or OpenAI key from standard input, one line each, and verifies them for free.\n" +
			"It writes a commented .env that only its owner can read, and never overwrites one.",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := p.runInit(command.Context(), newSecretReader(p.Stdin)); err != nil {
				return err
			}
			fmt.Fprintln(p.Stdout, "Next, start the bot: run sticker-bot in this directory, or start its service. It prints a link that makes you its admin.")
			return nil
		},
	}
}

func (p Process) hasEnvFile() bool {
	_, err := os.Lstat(p.EnvFile)
	return err == nil
}

// runInit writes p.EnvFile only after both secrets are verified. The environment's base URLs apply to the verification.
func (p Process) runInit(ctx context.Context, input *secretReader) error {
	if p.hasEnvFile() {
		return fmt.Errorf("%s already exists and was not changed; edit it, or delete it and run init again", p.EnvFile)
	}
	cfg, err := config.Load(p.Environ, "", config.RequireNoKeys)
	if err != nil {
		return err
	}

	fmt.Fprintln(p.Stdout, "1. In Telegram, send /newbot to @BotFather (https://t.me/BotFather), and copy the token that it gives.")
	err = p.promptForSecret(ctx, input, "Bot token", func(token config.Secret) error {
		cfg.TelegramToken = token
		if !strings.Contains(token.Reveal(), ":") {
			return errors.New("that is not a bot token, which has digits, a colon and then letters")
		}
		client, err := app.ConnectTelegram(ctx, cfg, p.newDependencies(io.Discard))
		if err == nil {
			fmt.Fprintf(p.Stdout, "The bot is @%s.\n\n", client.Username())
		}
		return redactError(cfg, err)
	})
	if err != nil {
		return err
	}

	fmt.Fprintf(p.Stdout, "2. Create an API key in an account that has billing on, for one of:\n   Gemini  %s\n   OpenAI  %s\n",
		config.GetKeyPageURL(job.Gemini), config.GetKeyPageURL(job.OpenAI))
	err = p.promptForSecret(ctx, input, "API key", func(key config.Secret) error {
		switch cfg.FallbackProvider = ""; {
		case key == cfg.TelegramToken:
			return errors.New("that is the bot token again")
		case strings.HasPrefix(key.Reveal(), "sk-"):
			cfg.PrimaryProvider, cfg.OpenAI.Key = job.OpenAI, key
		default:
			cfg.PrimaryProvider, cfg.Gemini.Key = job.Gemini, key
		}
		return redactError(cfg, preflight.VerifyKey(ctx, cfg.ListRoutes(), p.newDependencies(io.Discard)))
	})
	if err != nil {
		return err
	}

	if err := createPrivateFile(p.EnvFile, fillEnvTemplate(p.EnvTemplate, cfg)); err != nil {
		return err
	}
	fmt.Fprintf(p.Stdout, "%s accepted the key.\n\nWrote %s, which explains the other settings.\n", cfg.PrimaryProvider.DisplayName(), p.EnvFile)
	return nil
}

// promptForSecret reads one line and passes it to verify. On a terminal it repeats until verify returns nil.
func (p Process) promptForSecret(ctx context.Context, input *secretReader, label string, verify func(config.Secret) error) error {
	for {
		fmt.Fprintf(p.Stdout, "%s (input is hidden): ", label)
		line, err := input.readLine(ctx)
		fmt.Fprintln(p.Stdout)
		if err != nil {
			return fmt.Errorf("%s: no answer (%w); nothing was written", label, err)
		}
		secret, err := config.ParseSecret(line)
		if strings.TrimSpace(line) == "" {
			err = errors.New("the line is empty")
		} else if err == nil {
			err = verify(secret)
		}
		switch {
		case err == nil:
			return nil
		case !input.isTerminal() || ctx.Err() != nil:
			return fmt.Errorf("%s: %w\nnothing was written", label, err)
		}
		fmt.Fprintf(p.Stdout, "%s: %v\n", label, err)
	}
}

// fillEnvTemplate returns template with cfg's token, primary provider and that provider's key.
func fillEnvTemplate(template string, cfg config.Config) string {
	account := cfg.ListAccounts()[0]
	for name, value := range map[string]string{
		config.TokenVariable:           cfg.TelegramToken.Reveal(),
		config.PrimaryProviderVariable: string(account.Provider),
		account.KeyVariable:            account.Key.Reveal(),
	} {
		template = strings.Replace(template, "\n"+name+"=", "\n"+name+"="+value, 1)
	}
	return template
}

// createPrivateFile writes text to a new file that only its owner can read. It fails if path exists.
func createPrivateFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
