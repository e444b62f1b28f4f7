package web

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sticker-bot/internal/job"
	"sticker-bot/internal/web/site"
)

func TestUploadStopsBeforeDiskIsFull(t *testing.T) {
	body := strings.NewReader("--b\r\nContent-Disposition: form-data; name=photo\r\n\r\n" + strings.Repeat("x", 2<<20) + "\r\n--b--\r\n")
	request := httptest.NewRequest(http.MethodPost, "/", body)
	request.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	getFreeSpace := func() (uint64, error) { return uint64(site.MinFreeSpace - 1<<20 + body.Len()), nil }
	_, err := receiveUpload(httptest.NewRecorder(), request, filepath.Join(t.TempDir(), "upload"), getFreeSpace)
	if !errors.Is(err, job.RejectedDiskFull) || body.Len() < 900<<10 {
		t.Errorf("error %v with %d bytes unread, expected RejectedDiskFull with about 1 MB", err, body.Len())
	}
}

// assertOnlyVenueIsLimited asserts that a new guest's upload is refused at venue and allowed at another address.
func assertOnlyVenueIsLimited(t *testing.T, l *limits, venue *http.Request) {
	t.Helper()
	_, venueErr := l.beginUpload(venue, -1)
	if _, elsewhereErr := l.beginUpload(&http.Request{RemoteAddr: "203.0.113.8:1"}, -1); venueErr == nil || elsewhereErr != nil {
		t.Errorf("errors %v at the venue and %v elsewhere, expected status 429 only at the venue", venueErr, elsewhereErr)
	}
}

func TestAddressLimitCountsOnlyAcceptedPhotos(t *testing.T) {
	l, venue := newLimits(), &http.Request{RemoteAddr: "203.0.113.7:1"}
	for id := range job.GuestID(2 * maxJobsPerAddress) {
		endUpload, err := l.beginUpload(venue, id)
		if err != nil {
			t.Fatalf("upload %d: %v", id, err)
		}
		if endUpload(); id%2 == 1 {
			l.countJob(venue)
		}
	}
	assertOnlyVenueIsLimited(t, l, venue)
}

func TestOpenUploadsOfOneAddressAreBounded(t *testing.T) {
	l, venue := newLimits(), &http.Request{RemoteAddr: "203.0.113.7:1"}
	for id := range job.GuestID(maxOpenUploadsPerAddress) {
		if _, err := l.beginUpload(venue, id); err != nil {
			t.Fatalf("upload %d: %v", id, err)
		}
	}
	assertOnlyVenueIsLimited(t, l, venue)
}

func FuzzReceiveUpload(f *testing.F) {
	const photoPart = "--b\r\nContent-Disposition: form-data; name=photo\r\n\r\nselfie\r\n"
	for _, body := range []string{"", photoPart, photoPart + "--b--", strings.Repeat(photoPart, 2) + "--b--", strings.Repeat(photoPart, 20) + "--b--"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request, path := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), filepath.Join(t.TempDir(), "upload")
		request.Header.Set("Content-Type", "multipart/form-data; boundary=b")
		form, err := receiveUpload(httptest.NewRecorder(), request, path, func() (uint64, error) { return site.MinFreeSpace, nil })
		if _, isClientError := errors.AsType[*site.Error](err); isClientError {
			return
		}
		saved, _ := os.ReadFile(path)
		if digest := sha256.Sum256(saved); err != nil || len(saved) == 0 || !bytes.Equal(form.photoDigest, digest[:]) {
			t.Errorf("error %v and file %q, expected a client error or a photo with the form's digest", err, saved)
		}
	})
}
