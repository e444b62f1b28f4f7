package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"sticker-bot/internal/sticker"
	"sticker-bot/pipeline"
)

// maxSheetBytes is several times the size of any model's sheet.
const maxSheetBytes = 100 << 20

func (p Process) newCutCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "cut SHEET -o DIR [--grid 3x3]", Short: "Cut one sheet into 01.webp, 02.webp, ...",
		Annotations: map[string]string{operandAnnotation: "SHEET"},
	}
	outputDirectory := addOutputFlag(command, "write the stickers to `DIR`, replacing those of an earlier cut")
	var grid sticker.Grid
	command.Flags().Func("grid", "the `RxC` rows and columns that were requested; only a hint", func(text string) (err error) {
		grid, err = sticker.ParseGrid(text)
		return err
	})
	command.RunE = func(_ *cobra.Command, operands []string) error {
		return p.cutSheet(operands[0], grid, *outputDirectory)
	}
	return command
}

func (p Process) cutSheet(sheetPath string, grid sticker.Grid, outputDirectory string) error {
	sheet, err := readFileWithLimit(sheetPath, maxSheetBytes)
	if err != nil {
		return err
	}
	result, err := pipeline.NewImageProcessor().CutSheet(sheet, grid)
	if err != nil {
		return fmt.Errorf("%s: %w", sheetPath, err)
	}
	var images [][]byte
	for _, cutSticker := range result.Stickers {
		images = append(images, cutSticker.WebP)
	}
	if err := writeStickers(outputDirectory, images); err != nil {
		return err
	}
	for _, defect := range result.Defects {
		fmt.Fprintf(p.Stderr, "figure %d left out: %s\n", defect.CellIndex+1, defect.Kind)
	}
	fmt.Fprintf(p.Stdout, "Stickers in %s: %d\n", outputDirectory, len(images))
	return nil
}
