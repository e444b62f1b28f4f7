package demo

import (
	"context"
	"fmt"
	"image/color"
	"slices"
	"sync/atomic"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/shutdown"
	"sticker-bot/locales"
)

const (
	guestsPerBatch = 20
	// maxBatchCount bounds memory: the fake Telegram keeps every set.
	maxBatchCount   = 10
	arrivalInterval = 150 * time.Millisecond
)

// loadGenerator simulates guests whose chats are not shown.
type loadGenerator struct {
	telegram     *fake.Telegram
	requestCount atomic.Int32
	scanCommands chan string // one for each requested batch
}

func newLoadGenerator(telegram *fake.Telegram) *loadGenerator {
	return &loadGenerator{telegram: telegram, scanCommands: make(chan string, maxBatchCount)}
}

// enqueueGuests schedules guestsPerBatch guests who begin with scanCommand. It returns errFull after maxBatchCount calls.
func (g *loadGenerator) enqueueGuests(scanCommand string) error {
	if g.requestCount.Add(1) > maxBatchCount {
		return errFull
	}
	g.scanCommands <- scanCommand
	return nil
}

// runArrivals starts the scheduled guests, one every arrivalInterval, until ctx ends.
func (g *loadGenerator) runArrivals(ctx context.Context) {
	for userID := int64(firstSimulatedUserID); ; {
		select {
		case scanCommand := <-g.scanCommands:
			for endID := userID + guestsPerBatch; userID < endID && shutdown.Sleep(ctx, arrivalInterval) == nil; userID++ {
				go g.simulateGuest(ctx, userID, scanCommand)
			}
		case <-ctx.Done():
			return
		}
	}
}

// simulateGuest scans the code, agrees, sends a selfie and puts the pack on the wall. It sends the
// selfie again each time that the bot invites it back after a pause.
func (g *loadGenerator) simulateGuest(ctx context.Context, userID int64, scanCommand string) {
	guest := g.telegram.AddUser(userID, fmt.Sprint("Guest ", userID-firstSimulatedUserID+1), string(locales.English))
	guest.SendText(scanCommand)
	err := g.pressButtons(ctx, guest, "guest.agree")
	go g.pressButtons(ctx, guest, "guest.wall.button", "guest.wall.confirm") //nolint:errcheck // it fails only when ctx ends
	shade := uint8(userID * 37 % 100)
	invitation := locales.English.Translate("guest.reopened")
	for err == nil {
		messageCount := len(guest.Messages())
		guest.SendPhoto(fake.NewSelfie(color.RGBA{R: 240 - shade, G: 195 - shade, B: 160 - shade, A: 255}))
		err = g.telegram.WaitForChat(ctx, guest.ID, func(messages []fake.Message) bool {
			return slices.ContainsFunc(messages[messageCount:], func(m fake.Message) bool { return m.Text == invitation })
		})
	}
}

// pressButtons waits for the button with each label in turn, and presses it.
func (g *loadGenerator) pressButtons(ctx context.Context, guest *fake.User, labelKeys ...locales.Key) error {
	for _, key := range labelKeys {
		label := locales.English.Translate(key)
		hasButton := func(m fake.Message) bool {
			return slices.ContainsFunc(slices.Concat(m.Buttons...), func(b fake.Button) bool { return b.Label == label })
		}
		if err := g.telegram.WaitForChat(ctx, guest.ID, func(messages []fake.Message) bool { return slices.ContainsFunc(messages, hasButton) }); err != nil {
			return err
		}
		guest.PressLabel(label)
	}
	return nil
}
