package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"sticker-bot/internal/config"
	"sticker-bot/internal/job"
	"sticker-bot/internal/localpack"
	"sticker-bot/internal/photo"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/preflight"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

func (p Process) newPackCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "pack PHOTO -o DIR", Short: "Generate one real pack from a file, without Telegram (paid)",
		Annotations: map[string]string{operandAnnotation: "PHOTO"},
	}
	outputDirectory := addOutputFlag(command, "write the stickers, the raw sheets, preview.png and cost.txt to `DIR`")
	shouldLog := command.Flags().Bool("log", false, "show the bot's log")
	command.RunE = func(command *cobra.Command, operands []string) error {
		logOutput := io.Discard
		if *shouldLog {
			logOutput = p.Stderr
		}
		return p.runWithConfig(config.RequirePackKeys, func(cfg config.Config) error {
			return p.generatePack(command.Context(), cfg, logOutput, operands[0], *outputDirectory)
		})
	}
	return command
}

func (p Process) generatePack(ctx context.Context, cfg config.Config, logOutput io.Writer, photoPath, outputDirectory string) error {
	photoData, err := readFileWithLimit(photoPath, photo.MaxBytes)
	if err != nil {
		return err
	}
	// Before any spending: the result must be writable, and must not replace a paid pack.
	if _, err := os.Stat(buildStickerPath(outputDirectory, 0)); err == nil {
		return fmt.Errorf("%s already holds a pack; name another directory with -o", outputDirectory)
	}
	if err := preflight.EnsureWritableDirectory(outputDirectory, 0o755); err != nil {
		return err
	}

	observer := &packObserver{output: p.Stdout, directory: outputDirectory, startedAt: time.Now()}
	request := localpack.Request{Photo: photoData, OnProgress: observer.printProgress, OnSheetGenerated: observer.saveSheet}
	pack, usage, err := localpack.Generate(ctx, cfg, p.newDependencies(logOutput), request)
	if reason, isFailure := errors.AsType[job.FailureReason](err); isFailure {
		err = fmt.Errorf("no pack from %s: %s", photoPath, locales.English.Translate(locales.BuildKey("reason.", reason)))
	}
	previewPath := filepath.Join(outputDirectory, "preview.png")
	if err == nil {
		err = errors.Join(writeStickers(outputDirectory, pack.ListImages()), writePreview(previewPath, cfg.EventVariables.ResolveName(), pack))
	}
	if usage.RequestCount > 0 {
		summary := fmt.Sprintf("Stickers: %d\nImage requests: %d\nCost: $%.4f, from the usage that the provider returned\n",
			len(pack), usage.RequestCount, usage.Cost.Dollars())
		fmt.Fprint(p.Stdout, summary)
		err = errors.Join(err, observer.saveErr, os.WriteFile(filepath.Join(outputDirectory, "cost.txt"), []byte(summary), 0o644))
	}
	if err == nil {
		fmt.Fprintln(p.Stdout, "Look at", previewPath)
	}
	return err
}

// writePreview writes the preview that a guest would get, converted to PNG.
func writePreview(path, title string, pack job.Pack) error {
	previewJPEG, err := poster.RenderPreview(title, poster.Theme{}, pack.ListImages())
	if err != nil {
		return err
	}
	preview, err := jpeg.Decode(bytes.NewReader(previewJPEG))
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, preview), file.Close())
}

// progressRepeatInterval is how often an unchanged progress line is printed again.
const progressRepeatInterval = 10 * time.Second

var stageDescriptions = map[pipeline.Stage]string{
	pipeline.StageWaiting: "waiting for the provider", pipeline.StageHeld: "the provider is unavailable",
	pipeline.StageGenerating: "generating", pipeline.StageRetrying: "waiting to retry", pipeline.StageFinishing: "processing images",
}

// packObserver prints a pack's progress, and saves each sheet as soon as it is paid for. It is safe for concurrent use.
type packObserver struct {
	output    io.Writer
	directory string
	startedAt time.Time

	mutex         sync.Mutex
	lastLine      string
	lastPrintedAt time.Time
	saveErr       error
}

func (o *packObserver) printLine(line string) {
	if line != o.lastLine || time.Since(o.lastPrintedAt) >= progressRepeatInterval {
		fmt.Fprintf(o.output, "%4.0f s  %s\n", time.Since(o.startedAt).Seconds(), line)
		o.lastLine, o.lastPrintedAt = line, time.Now()
	}
}

func (o *packObserver) printProgress(progress pipeline.Progress) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.printLine(stageDescriptions[progress.Stage])
}

func (o *packObserver) saveSheet(sheet job.Sheet, image []byte) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	fileName := fmt.Sprintf("sheet-%d.%s", sheet.Number, path.Base(http.DetectContentType(image)))
	o.saveErr = errors.Join(o.saveErr, os.WriteFile(filepath.Join(o.directory, fileName), image, 0o644))
	o.printLine(sheet.Route.Model + " generated " + fileName)
}
