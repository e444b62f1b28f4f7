package telegram

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	tg "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"sticker-bot/internal/shutdown"
)

const (
	maxInitialStickerCount = 50
	staticStickerFormat    = "static"

	// setDelayThreshold is the delay by Telegram after which Set.OnDelay is called.
	setDelayThreshold = 30 * time.Second
	// setDelayTimeout lets the attempt that follows a backoff of exactly setDelayThreshold finish.
	setDelayTimeout = setDelayThreshold + 2*time.Second
	// maxSetLookups limits getStickerSet calls that do not show a change yet: about 2 minutes of backoff.
	maxSetLookups = 16
)

// Set is a sticker set to create.
type Set struct {
	// OwnerID is a user who has started the bot.
	OwnerID int64
	// Name is from BuildSetName. Store it before calling EnsureSet, and never reuse a deleted set's name.
	Name string
	// Title is from BuildSetTitle.
	Title string
	// LoadStickers returns 1 to 50 stickers. It is called immediately before each upload, so a queued
	// set holds no image data. EnsureSet returns its error.
	LoadStickers func() ([]Sticker, error)
	// OnDelay, if not nil, is called once when Telegram is known to delay the set by more than 30 s.
	// Creation continues concurrently, and EnsureSet returns after OnDelay has. Time in the client's
	// upload queue does not count while that queue advances.
	OnDelay func(context.Context)
}

// EnsureSet creates set unless it exists, and returns the file IDs of its stickers in order. Names
// are random, so an existing set with set.Name is the result of an earlier call. It returns
// ErrSetOwnerInvalid if Telegram rejects set.OwnerID.
func (c *Client) EnsureSet(ctx context.Context, set Set) (fileIDs []string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	delayed, done := make(chan struct{}), make(chan struct{})
	creation := setCreation{client: c, set: set, reportDelay: sync.OnceFunc(func() { close(delayed) })}
	var stickers []StoredSticker
	go func() {
		defer close(done)
		stickers, err = creation.runWithRetry(ctx)
	}()
	if set.OnDelay != nil && c.waitForDelay(delayed, done) {
		set.OnDelay(ctx)
	}
	<-done
	for _, sticker := range stickers {
		fileIDs = append(fileIDs, sticker.FileID)
	}
	return fileIDs, err
}

// waitForDelay returns false when done is closed. It returns true when delayed is closed, or when
// the client has created no set for setDelayTimeout.
func (c *Client) waitForDelay(delayed, done <-chan struct{}) bool {
	for timeout := setDelayTimeout; timeout > 0; timeout = setDelayTimeout - time.Since(*c.lastSetCreatedAt.Load()) {
		select {
		case <-done:
			return false
		case <-delayed:
			return true
		case <-time.After(timeout):
		}
	}
	return true
}

// setCreation is the state of one EnsureSet call.
type setCreation struct {
	client      *Client
	set         Set
	reportDelay func()

	mayExist          bool // createNewStickerSet failed, possibly after taking effect
	exists            bool // createNewStickerSet succeeded or reported that the name is occupied
	isConfirmed       bool // createNewStickerSet succeeded
	failedLookupCount int
	elapsedTime       time.Duration // in calls and backoff, excluding the upload queue
}

func (s *setCreation) runWithRetry(ctx context.Context) ([]StoredSticker, error) {
	var retries backoff
	for {
		stickers, err := s.runAttempt(ctx)
		callErr, ok := errors.AsType[*apiError](err)
		switch {
		case !ok:
			return stickers, err
		case ctx.Err() != nil:
			return nil, newInterruptedError(ctx, callErr)
		case !callErr.isRetryable() && !errors.Is(callErr, ErrSetNotFound):
			return nil, err
		}
		delay := s.client.recordFailure(callErr, &retries)
		if s.elapsedTime += delay; s.elapsedTime > setDelayThreshold {
			s.reportDelay()
		}
		if shutdown.Sleep(ctx, delay) != nil {
			return nil, newInterruptedError(ctx, callErr)
		}
	}
}

func (s *setCreation) runAttempt(ctx context.Context) ([]StoredSticker, error) {
	if s.mayExist && !s.exists {
		if stickers, err := s.lookUpSet(ctx); !errors.Is(err, ErrSetNotFound) {
			return stickers, err
		}
	}
	if !s.exists {
		// STICKERSET_INVALID from createNewStickerSet also means that the name is occupied.
		err := s.createSet(ctx)
		if err != nil && !errors.Is(err, ErrSetNameOccupied) && !errors.Is(err, ErrSetNotFound) {
			s.mayExist = true
			return nil, err
		}
		s.exists, s.isConfirmed = true, err == nil
	}
	stickers, err := s.lookUpSet(ctx)
	if errors.Is(err, ErrSetNotFound) {
		if s.failedLookupCount++; s.failedLookupCount == maxSetLookups {
			return nil, &apiError{method: "getStickerSet", kind: ErrSetNameOccupied, description: "no set is visible under the name"}
		}
	}
	return stickers, err
}

func (s *setCreation) createSet(ctx context.Context) error {
	if err := s.client.loadedSets.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.client.loadedSets.Release(1)
	stickers, err := s.loadWithRecover()
	if err != nil {
		return fmt.Errorf("load stickers: %w", err)
	}
	if len(stickers) == 0 || len(stickers) > maxInitialStickerCount {
		return fmt.Errorf("%w: a new set requires 1 to %d stickers, got %d", ErrBadRequest, maxInitialStickerCount, len(stickers))
	}
	if err := s.client.setFiles.Acquire(ctx, int64(len(stickers))); err != nil {
		return err
	}
	defer s.client.setFiles.Release(int64(len(stickers)))

	params := &tg.CreateNewStickerSetParams{UserID: s.set.OwnerID, Name: s.set.Name, Title: s.set.Title}
	for i, sticker := range stickers {
		params.Stickers = append(params.Stickers, models.InputSticker{
			Sticker: fmt.Sprintf("attach://sticker%d", i), StickerAttachment: bytes.NewReader(sticker.Data),
			Format: staticStickerFormat, EmojiList: sticker.Emoji,
		})
	}
	return s.callAndMeasure(ctx, "createNewStickerSet", transferTimeout, func(ctx context.Context) error {
		_, err := s.client.api.CreateNewStickerSet(ctx, params)
		if err == nil {
			s.client.lastSetCreatedAt.Store(new(time.Now()))
		}
		return err
	})
}

func (s *setCreation) lookUpSet(ctx context.Context) (stickers []StoredSticker, err error) {
	err = s.callAndMeasure(ctx, "getStickerSet", callTimeout, func(ctx context.Context) (err error) {
		if stickers, err = s.client.requestSet(ctx, s.set.Name); err == nil && len(stickers) == 0 {
			return &apiError{kind: ErrSetNotFound, description: "the set has no stickers yet"}
		}
		return err
	})
	return stickers, err
}

// loadWithRecover converts a panic to an error, because it does not run on the caller's goroutine.
func (s *setCreation) loadWithRecover() (stickers []Sticker, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return s.set.LoadStickers()
}

// callAndMeasure is callOnce that adds its duration to elapsedTime, and calls reportDelay if the sum
// reaches setDelayTimeout during the call.
func (s *setCreation) callAndMeasure(ctx context.Context, method string, timeout time.Duration, request requestFunc) error {
	startedAt := time.Now()
	delayTimer := time.AfterFunc(setDelayTimeout-s.elapsedTime, s.reportDelay)
	defer delayTimer.Stop()
	err := s.client.callOnce(ctx, method, timeout, request)
	s.elapsedTime += time.Since(startedAt)
	return err
}
