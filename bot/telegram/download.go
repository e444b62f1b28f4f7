package telegram

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

// MaxDownloadBytes is the size of the largest file that Telegram serves to a bot.
const MaxDownloadBytes = 20 << 20

const maxDownloadAttempts = 6 // about 15 s of backoff

// absolutePathPattern matches a Unix or Windows path on the server's file system.
var absolutePathPattern = regexp.MustCompile(`^(/|[A-Za-z]:[/\\])`)

// saveFunc consumes one attempt's response body, replacing the data of earlier attempts.
type saveFunc func(body io.Reader) (byteCount int64, err error)

// DownloadFile streams the file with fileID to path, which it creates with mode 0600 or truncates,
// and removes on error. It returns ErrFileTooBig, ErrLocalServer and *fs.PathError without a retry,
// and ErrFileUnavailable after maxDownloadAttempts. Attempts during an outage are not counted.
func (c *Client) DownloadFile(ctx context.Context, fileID, path string) error {
	err := c.downloadWithRetry(ctx, fileID, func(body io.Reader) (int64, error) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return 0, err
		}
		byteCount, err := io.Copy(file, body)
		return byteCount, errors.Join(err, file.Close())
	})
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// DownloadBytes is DownloadFile into memory, for a small file such as a sticker.
func (c *Client) DownloadBytes(ctx context.Context, fileID string) (data []byte, err error) {
	err = c.downloadWithRetry(ctx, fileID, func(body io.Reader) (_ int64, err error) {
		data, err = io.ReadAll(body)
		return int64(len(data)), err
	})
	return data, err
}

func (c *Client) downloadWithRetry(ctx context.Context, fileID string, save saveFunc) error {
	attemptCount := 0
	shouldRetry := func(callErr *apiError) bool {
		if errors.Is(callErr, ErrFileUnavailable) {
			attemptCount++
			return attemptCount < maxDownloadAttempts
		}
		return callErr.isRetryable()
	}
	return c.retryWhile(ctx, shouldRetry, func() error {
		var fetchErr error
		err := c.callOnce(ctx, "getFile", transferTimeout, func(ctx context.Context) error {
			file, err := c.api.GetFile(ctx, &tg.GetFileParams{FileID: fileID})
			if err != nil {
				return err
			}
			fetchErr = c.fetchFile(ctx, file, save)
			return fetchErr
		})
		if diskErr, ok := errors.AsType[*fs.PathError](fetchErr); ok {
			return fmt.Errorf("save download: %w", diskErr)
		}
		return err
	})
}

func (c *Client) fetchFile(ctx context.Context, file *models.File, save saveFunc) error {
	if absolutePathPattern.MatchString(file.FilePath) { // the path contains the token
		return &apiError{kind: ErrLocalServer, description: "file_path is absolute"}
	}
	tooBigErr := &apiError{kind: ErrFileTooBig, description: "the limit is 20 MB"}
	if file.FileSize > MaxDownloadBytes { // a self-hosted server may have no limit
		return tooBigErr
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api.FileDownloadLink(file), nil)
	if err != nil {
		return err
	}
	response, err := c.options.HTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		callErr := &apiError{description: fmt.Sprintf("download returned HTTP %d", response.StatusCode)}
		if response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusTooManyRequests {
			callErr.kind = ErrFileUnavailable
		}
		return callErr
	}

	byteCount, err := save(io.LimitReader(response.Body, MaxDownloadBytes+1))
	switch _, isDiskError := errors.AsType[*fs.PathError](err); {
	case isDiskError:
		return err
	case byteCount > MaxDownloadBytes:
		return tooBigErr
	case err != nil || byteCount < file.FileSize:
		return &apiError{kind: ErrFileUnavailable, description: fmt.Sprintf("download truncated at %d of %d bytes", byteCount, file.FileSize)}
	}
	return nil
}
