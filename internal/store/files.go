package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

const (
	directoryMode = 0o700
	fileMode      = 0o600

	jobsDirectoryName    = "jobs"
	uploadsDirectoryName = "uploads"
	logosDirectoryName   = "logos"
	originalFileName     = "original"
	photoFileName        = "photo.jpg"
)

func (s *Store) getJobPath(id job.ID, fileName string) string {
	return filepath.Join(s.directory, jobsDirectoryName, strconv.FormatInt(int64(id), 10), fileName)
}

// NewUploadPath returns an unused path for a photo that is being received. The caller removes the
// file unless ImportOriginal takes it; Open removes any that a crash left.
func (s *Store) NewUploadPath() string {
	return filepath.Join(s.directory, uploadsDirectoryName, rand.Text())
}

func (s *Store) resetUploadDirectory() error {
	path := filepath.Join(s.directory, uploadsDirectoryName)
	return errors.Join(os.RemoveAll(path), os.Mkdir(path, directoryMode))
}

// ImportOriginal durably moves the file at uploadPath to the job's directory.
func (s *Store) ImportOriginal(id job.ID, uploadPath string) error {
	file, err := os.OpenFile(uploadPath, os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chmod(fileMode), file.Sync(), file.Close()); err != nil {
		return err
	}
	path := s.getJobPath(id, originalFileName)
	if err := createParentDirectory(path); err != nil {
		return err
	}
	return renameDurably(uploadPath, path)
}

// FindOriginal returns the path of the job's photo as the guest sent it, and whether that file exists.
func (s *Store) FindOriginal(id job.ID) (path string, exists bool) {
	path = s.getJobPath(id, originalFileName)
	_, err := os.Stat(path)
	return path, err == nil
}

// DeleteOriginal deletes the job's photo as the guest sent it.
func (s *Store) DeleteOriginal(id job.ID) error {
	return os.RemoveAll(s.getJobPath(id, originalFileName))
}

// SavePhoto stores the job's prepared photo.
func (s *Store) SavePhoto(id job.ID, jpeg []byte) error {
	return writeBytesAtomically(s.getJobPath(id, photoFileName), jpeg)
}

// LoadPhoto returns the job's prepared photo.
func (s *Store) LoadPhoto(id job.ID) ([]byte, error) {
	return os.ReadFile(s.getJobPath(id, photoFileName))
}

// DeleteJobFiles deletes the job's directory.
func (s *Store) DeleteJobFiles(id job.ID) error { return os.RemoveAll(s.getJobPath(id, "")) }

// ListJobDirectories returns the IDs of the jobs that have a directory.
func (s *Store) ListJobDirectories() ([]job.ID, error) { return listJobDirectories(s.directory) }

func listJobDirectories(dataDirectory string) (ids []job.ID, err error) {
	entries, err := os.ReadDir(filepath.Join(dataDirectory, jobsDirectoryName))
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			ids = append(ids, job.ID(id))
		}
	}
	return ids, err
}

// Logo is an event's logo in its two forms.
type Logo struct {
	PNG     []byte // as the organizer gave it
	Sticker []byte // the WebP that ends each pack
}

// ID returns a digest of the logo's PNG, or "" for the zero value.
func (l Logo) ID() event.LogoID {
	if l.PNG == nil {
		return ""
	}
	digest := sha256.Sum256(l.PNG)
	return event.LogoID(hex.EncodeToString(digest[:12]))
}

// SaveLogo stores logo and returns its ID.
func (s *Store) SaveLogo(logo Logo) (event.LogoID, error) {
	path := filepath.Join(s.directory, logosDirectoryName, string(logo.ID()))
	return logo.ID(), errors.Join(writeBytesAtomically(path+".png", logo.PNG), writeBytesAtomically(path+".webp", logo.Sticker))
}

// LoadLogo returns a stored logo. It returns the zero value if id is empty or its files were
// deleted, because a missing logo must not hold up a pack.
func (s *Store) LoadLogo(id event.LogoID) (Logo, error) {
	if id == "" {
		return Logo{}, nil
	}
	path := filepath.Join(s.directory, logosDirectoryName, string(id))
	png, pngErr := os.ReadFile(path + ".png")
	sticker, stickerErr := os.ReadFile(path + ".webp")
	if err := errors.Join(pngErr, stickerErr); !errors.Is(err, fs.ErrNotExist) {
		return Logo{PNG: png, Sticker: sticker}, err
	}
	return Logo{}, nil
}

// GetFreeSpace returns the bytes available in the data directory.
func (s *Store) GetFreeSpace() (uint64, error) { return GetFreeSpace(s.directory) }

func writeBytesAtomically(path string, data []byte) error {
	return writeFileAtomically(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// writeFileAtomically calls write on path+".part", syncs that file, renames it to path and syncs the directory.
func writeFileAtomically(path string, write func(io.Writer) error) error {
	if err := createParentDirectory(path); err != nil {
		return err
	}
	partPath := path + ".part"
	file, err := os.OpenFile(partPath, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(partPath))
	}
	return renameDurably(partPath, path)
}

func createParentDirectory(path string) error {
	directory := filepath.Dir(path)
	if _, err := os.Stat(directory); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(directory, directoryMode), syncDirectory(filepath.Dir(directory)))
}

func renameDurably(oldPath, newPath string) error {
	if err := os.Rename(oldPath, newPath); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(newPath))
}
