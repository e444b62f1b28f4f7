// Command sticker-bot turns event guests' selfies into Telegram sticker packs.
package main

import (
	"context"
	_ "embed"
	"os"
	"os/signal"
	"syscall"

	"sticker-bot/internal/cli"
)

//go:embed .env.example
var envTemplate string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	process := cli.Process{Environ: os.Environ(), EnvFile: ".env", EnvTemplate: envTemplate, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(process.Run(ctx, os.Args[1:]))
}
