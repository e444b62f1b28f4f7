package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// addOutputFlag declares the required flag -o on command, and returns the address of its value.
func addOutputFlag(command *cobra.Command, usage string) *string {
	directory := command.Flags().StringP("output", "o", "", usage)
	command.PreRunE = func(*cobra.Command, []string) error {
		if *directory == "" {
			return usageError("name an output directory with -o")
		}
		return nil
	}
	return directory
}

func readFileWithLimit(path string, maxBytes int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", path, maxBytes>>20)
	}
	return data, err
}

func buildStickerPath(directory string, index int) string {
	return filepath.Join(directory, fmt.Sprintf("%02d.webp", index+1))
}

// writeStickers writes images as 01.webp, 02.webp and so on, and deletes the higher-numbered files of an earlier run.
func writeStickers(directory string, images [][]byte) error {
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return err
	}
	for i, image := range images {
		if err := os.WriteFile(buildStickerPath(directory, i), image, 0o644); err != nil {
			return err
		}
	}
	for i := len(images); ; i++ {
		if err := os.Remove(buildStickerPath(directory, i)); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
