package store

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sticker-bot/internal/job"
)

const (
	sheetFileSuffix = ".sheet"
	packFileName    = "pack"
)

// ErrDamagedFile means that a sheet or pack file is missing or cannot be decoded.
var ErrDamagedFile = errors.New("file is missing or damaged")

// sheetRecord begins a sheet file; the provider's image follows it until the sheet is cut.
// gob matches fields by name, so these names are the stored format and must not change.
type sheetRecord struct {
	Number   int
	Provider string
	Model    string
	Style    string
	Poses    []job.PoseIndex
	Replaces int
	Cutouts  []stickerRecord
	Unlike   bool
	Reviewed bool
}

// stickerRecord is a sticker in a sheet file or a pack file. Its field names must not change.
type stickerRecord struct {
	Pose  job.PoseIndex
	Emoji []string
	WebP  []byte
}

func encodeStickers(stickers []job.Sticker) (records []stickerRecord) {
	for _, sticker := range stickers {
		records = append(records, stickerRecord(sticker))
	}
	return records
}

func decodeStickers(records []stickerRecord) (stickers []job.Sticker) {
	for _, record := range records {
		stickers = append(stickers, job.Sticker(record))
	}
	return stickers
}

func (s *Store) getSheetPath(id job.ID, number int) string {
	return s.getJobPath(id, strconv.Itoa(number)+sheetFileSuffix)
}

// SaveSheet stores sheet, replacing an earlier form of it. image is the provider's image, or nil once the sheet is cut.
func (s *Store) SaveSheet(id job.ID, sheet job.Sheet, image []byte) error {
	record := sheetRecord{
		Number: sheet.Number, Provider: string(sheet.Route.Provider), Model: sheet.Route.Model, Style: sheet.Style,
		Poses: sheet.Poses, Replaces: sheet.ReplacesNumber, Cutouts: encodeStickers(sheet.Stickers),
		Unlike: sheet.Review == job.ReviewFailed, Reviewed: sheet.Review != job.ReviewSkipped,
	}
	return writeFileAtomically(s.getSheetPath(id, sheet.Number), func(w io.Writer) error {
		if err := gob.NewEncoder(w).Encode(record); err != nil {
			return err
		}
		_, err := w.Write(image)
		return err
	})
}

// LoadSheets returns the job's sheets by number, without the images of uncut ones. A damaged
// sheet is omitted, as if it had not been generated.
func (s *Store) LoadSheets(id job.ID) (sheets []job.Sheet, err error) {
	entries, err := os.ReadDir(s.getJobPath(id, ""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), sheetFileSuffix) {
			continue
		}
		var hasImage bool
		record, err := readRecordFile[sheetRecord](s.getJobPath(id, entry.Name()), func(trailer *bufio.Reader) error {
			_, err := trailer.Peek(1)
			hasImage = err == nil
			return nil
		})
		if errors.Is(err, ErrDamagedFile) {
			continue
		} else if err != nil {
			return nil, err
		}
		sheets = append(sheets, record.toSheet(hasImage))
	}
	slices.SortFunc(sheets, func(a, b job.Sheet) int { return a.Number - b.Number })
	return sheets, nil
}

func (r sheetRecord) toSheet(hasImage bool) job.Sheet {
	sheet := job.Sheet{
		Number: r.Number, Route: job.Route{Provider: job.ProviderID(r.Provider), Model: r.Model}, Style: r.Style,
		Poses: r.Poses, ReplacesNumber: r.Replaces, IsCut: !hasImage, Stickers: decodeStickers(r.Cutouts),
	}
	if r.Unlike {
		sheet.Review = job.ReviewFailed
	} else if r.Reviewed {
		sheet.Review = job.ReviewPassed
	}
	return sheet
}

// LoadSheetImage returns the provider's image of an uncut sheet.
func (s *Store) LoadSheetImage(id job.ID, number int) (image []byte, err error) {
	_, err = readRecordFile[sheetRecord](s.getSheetPath(id, number), func(trailer *bufio.Reader) (err error) {
		image, err = io.ReadAll(trailer)
		return err
	})
	return image, err
}

// SavePack stores the job's finished pack.
func (s *Store) SavePack(id job.ID, pack job.Pack) error {
	return writePackFile(s.getJobPath(id, packFileName), pack)
}

// LoadPack returns the job's finished pack, or ErrDamagedFile.
func (s *Store) LoadPack(id job.ID) (job.Pack, error) {
	return readPackFile(s.getJobPath(id, packFileName))
}

// DeletePackSources deletes the job's photo and sheets, and keeps its pack.
func (s *Store) DeletePackSources(id job.ID) error {
	entries, err := os.ReadDir(s.getJobPath(id, ""))
	for _, entry := range entries {
		if entry.Name() != packFileName {
			err = errors.Join(err, os.RemoveAll(s.getJobPath(id, entry.Name())))
		}
	}
	return err
}

func writePackFile(path string, pack job.Pack) error {
	return writeFileAtomically(path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(encodeStickers(pack)) })
}

func readPackFile(path string) (job.Pack, error) {
	records, err := readRecordFile[[]stickerRecord](path, func(*bufio.Reader) error { return nil })
	return decodeStickers(records), err
}

// readRecordFile decodes the gob record at the start of a file, and passes the rest to readTrailer.
func readRecordFile[T any](path string, readTrailer func(*bufio.Reader) error) (record T, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, fmt.Errorf("%w: %w", ErrDamagedFile, err)
	} else if err != nil {
		return record, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	if err := gob.NewDecoder(reader).Decode(&record); err != nil {
		return record, fmt.Errorf("%s: %w: %w", filepath.Base(path), ErrDamagedFile, err)
	}
	return record, readTrailer(reader)
}

// CheckPack returns the error that LoadPack would.
func (s *Store) CheckPack(id job.ID) error {
	_, err := s.LoadPack(id)
	return err
}
