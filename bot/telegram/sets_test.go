package telegram_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

const createMethod, lookupMethod = "createNewStickerSet", "getStickerSet"

var setInvalid = fake.TelegramFault{Kind: fake.TelegramSetInvalid}

func newStickers(ownerID int64, count int) (stickers []telegram.Sticker) {
	for i := range count {
		stickers = append(stickers, telegram.Sticker{Data: fmt.Appendf(nil, "%d/%d", ownerID, i), Emoji: []string{"😂", "❤️"}})
	}
	return stickers
}

func newSet(ownerID int64) telegram.Set {
	return telegram.Set{
		OwnerID: ownerID, Name: telegram.BuildSetName(strconv.FormatInt(ownerID, 10), username), Title: "A pack",
		LoadStickers: func() ([]telegram.Sticker, error) { return newStickers(ownerID, 18), nil },
	}
}

// deliverPack makes the calls of one delivery: the set, its first sticker and its link.
func (env *environment) deliverPack(ctx context.Context, set telegram.Set) error {
	ids, err := env.EnsureSet(ctx, set)
	if err != nil {
		return err
	}
	if _, err = env.SendSticker(ctx, telegram.ToChat(set.OwnerID), telegram.PriorityDelivery, telegram.File{ID: ids[0]}); err != nil {
		return err
	}
	_, err = env.SendText(ctx, telegram.ToChat(set.OwnerID), telegram.PriorityDelivery, telegram.Text{Body: telegram.BuildSetLink(set.Name)})
	return err
}

func assertPackDelivered(t *testing.T, user *fake.User) {
	t.Helper()
	sets, messages := user.StickerSets(), user.ReceivedMessages()
	if len(sets) != 1 {
		t.Errorf("user %d has %d sets", user.ID, len(sets))
		return
	}
	if !slices.EqualFunc(sets[0].Stickers, newStickers(user.ID, 18), func(actual fake.Sticker, expected telegram.Sticker) bool {
		return string(actual.Data) == string(expected.Data) && slices.Equal(actual.Emoji, expected.Emoji)
	}) {
		t.Errorf("user %d has the wrong stickers", user.ID)
	}
	if !slices.ContainsFunc(messages, func(m fake.Message) bool { return m.SetName == sets[0].Name }) {
		t.Errorf("user %d received no sticker from their set", user.ID)
	}
	assertEqual(t, "last message", messages[len(messages)-1].Text, "https://t.me/addstickers/"+sets[0].Name)
}

func TestSingleDeliveryHasNoDelay(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		status, err := env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
		requireNoError(t, err)
		requireNoError(t, env.EditText(t.Context(), status, telegram.PriorityStatus, telegram.Text{Body: "Generating"}))
		requireNoError(t, env.deliverPack(t.Context(), newSet(1)))
		assertPackDelivered(t, env.user)
		env.assertElapsed(t, 0, 0)
	})
}

func TestEnsureSetRecoversFromFaults(t *testing.T) {
	const s, never = time.Second, -1
	for name, testCase := range map[string]struct {
		method             string
		faultCount         int
		fault              fake.TelegramFault
		createCount        int
		delayedAt, readyBy time.Duration
	}{
		"a 502":                    {createMethod, 1, badGateway, 2, never, s},
		"a 500 after the effect":   {createMethod, 1, fake.TelegramFault{Kind: fake.TelegramServerError, AfterEffect: true}, 1, never, s},
		"a truncated response":     {createMethod, 1, truncatedResponse, 1, never, s},
		"invalid after the effect": {createMethod, 1, fake.TelegramFault{Kind: fake.TelegramSetInvalid, AfterEffect: true}, 1, never, 0},
		"a stale lookup":           {lookupMethod, 3, setInvalid, 1, never, 5 * s},
		"a flood wait of 30 s":     {createMethod, 1, newFloodWait(30 * s), 2, never, 30 * s},
		"a long flood wait":        {createMethod, 1, newFloodWait(175 * s), 2, 0, 175 * s},
		"flood waits that add up":  {createMethod, 4, newFloodWait(12 * s), 5, 24 * s, 48 * s},
		"a hung create":            {createMethod, 1, hungCall, 2, 32 * s, 61 * s},
	} {
		t.Run(name, func(t *testing.T) {
			runInEnvironment(t, func(t *testing.T, env *environment) {
				env.server.FailNext(testCase.method, testCase.faultCount, testCase.fault)
				set, delayedAt := newSet(1), time.Duration(never)
				set.OnDelay = func(context.Context) { delayedAt = time.Since(env.startedAt) }
				requireNoError(t, env.deliverPack(t.Context(), set))
				assertPackDelivered(t, env.user)
				assertEqual(t, "creates", env.server.CountCalls(createMethod), testCase.createCount)
				assertEqual(t, "OnDelay at", delayedAt, testCase.delayedAt)
				env.assertElapsed(t, 0, testCase.readyBy)
			})
		})
	}
}

func TestEnsureSetAndDeleteSetAreIdempotent(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		first, err := env.EnsureSet(t.Context(), newSet(1))
		requireNoError(t, err)
		env.server.FailNext(lookupMethod, 2, setInvalid)
		repeatedIDs, err := env.EnsureSet(t.Context(), newSet(1))
		requireNoError(t, err)
		assertEqual(t, "ids", fmt.Sprint(repeatedIDs), fmt.Sprint(first))
		assertEqual(t, "sets", env.server.CountStickerSets(), 1)
		for range 2 {
			requireNoError(t, env.DeleteSet(t.Context(), newSet(1).Name))
			assertEqual(t, "sets", env.server.CountStickerSets(), 0)
		}
	})
}

func TestEnsureSetReturnsPermanentErrors(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		ensureSet := func(load func() ([]telegram.Sticker, error)) error {
			set := newSet(1)
			set.LoadStickers = load
			_, err := env.EnsureSet(t.Context(), set)
			return err
		}
		errDisk := errors.New("disk")
		assertErrorIs(t, ensureSet(func() ([]telegram.Sticker, error) { return nil, errDisk }), errDisk)
		for _, stickers := range [][]telegram.Sticker{nil, newStickers(1, 70), {{Data: []byte("x"), Emoji: []string{"no"}}}} {
			assertErrorIs(t, ensureSet(func() ([]telegram.Sticker, error) { return stickers, nil }), telegram.ErrBadRequest)
		}
		if err := ensureSet(func() ([]telegram.Sticker, error) { panic("oops") }); !strings.Contains(fmt.Sprint(err), "oops") {
			t.Errorf("a panic returned %v", err)
		}
		assertErrorIs(t, env.deliverPack(t.Context(), newSet(2)), telegram.ErrSetOwnerInvalid)
		env.assertElapsed(t, 0, 0)

		env.server.FailNext(createMethod, allCalls, fake.TelegramFault{Kind: fake.TelegramNameOccupied})
		assertErrorIs(t, env.deliverPack(t.Context(), newSet(1)), telegram.ErrSetNameOccupied)
		env.server.FailNext(createMethod, allCalls, badGateway)
		assertErrorIs(t, env.deliverPack(withTimeout(t, time.Hour), newSet(1)), context.DeadlineExceeded)
	})
}

// runGuests calls runGuest for count users concurrently and asserts that each receives a pack.
func (env *environment) runGuests(t *testing.T, count int64, runGuest func(telegram.Set) error) {
	var wg sync.WaitGroup
	for id := range count {
		user := env.server.AddUser(id+1, "Annabel", "en").MarkStarted()
		wg.Go(func() {
			assertErrorIs(t, runGuest(newSet(user.ID)), nil)
			assertPackDelivered(t, user)
		})
	}
	wg.Wait()
}

func TestConcurrentDeliveriesCauseNoRateLimitError(t *testing.T) {
	for _, latency := range []time.Duration{0, 50 * time.Millisecond, 3 * time.Second} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			env.server.SetLatency(latency)
			env.runGuests(t, 100, func(set telegram.Set) error {
				set.OnDelay = func(context.Context) { t.Error("a moving queue counted as a delay") }
				status, err := env.SendText(t.Context(), telegram.ToChat(set.OwnerID), telegram.PriorityReply, helloText)
				return errors.Join(err, env.EditText(t.Context(), status, telegram.PriorityStatus, telegram.Text{Body: "Generating"}), env.deliverPack(t.Context(), set))
			})
			assertEqual(t, "429s", env.server.CountRateLimitErrors(), 0)
			t.Logf("latency %v: done in %v, at most %d files in flight", latency, time.Since(env.startedAt), env.server.PeakFilesInFlight())
		})
	}
}

func TestStalledUploadsBoundLoadedSetsAndReportDelay(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.FailNext(createMethod, 3, hungCall)
		var loadCount, delayCount atomic.Int64
		go func() {
			synctest.Sleep(33 * time.Second)
			assertEqual(t, "sets loaded", loadCount.Load(), 5)
			assertEqual(t, "delays", delayCount.Load(), 40)
		}()
		env.runGuests(t, 40, func(set telegram.Set) error {
			load := set.LoadStickers
			set.LoadStickers = func() ([]telegram.Sticker, error) { loadCount.Add(1); return load() }
			set.OnDelay = func(context.Context) { delayCount.Add(1) }
			return env.deliverPack(t.Context(), set)
		})
	})
}

func TestRandomFaultsLoseNoPack(t *testing.T) {
	for seed := range uint64(4) {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 2))
			env.server.SetHook("", func(call fake.TelegramCall) fake.TelegramFault {
				mu.Lock()
				defer mu.Unlock()
				faults := []fake.TelegramFault{badGateway, serverError, droppedConnection, truncatedResponse, hungCall, newFloodWait(time.Duration(random.IntN(90)) * time.Second)}
				if call.Method == lookupMethod {
					faults = append(faults, setInvalid, setInvalid)
				}
				var fault fake.TelegramFault
				if random.IntN(3) == 0 {
					fault = faults[random.IntN(len(faults))]
				}
				fault.AfterEffect = random.IntN(2) == 0
				fault.Delay += time.Duration(random.IntN(500)) * time.Millisecond
				return fault
			})
			env.runGuests(t, 60, func(set telegram.Set) error {
				var sendErr error
				set.OnDelay = func(ctx context.Context) {
					for _, sticker := range newStickers(set.OwnerID, 3) {
						_, err := env.SendSticker(ctx, telegram.ToChat(set.OwnerID), telegram.PriorityDelivery, telegram.File{Data: sticker.Data})
						sendErr = errors.Join(sendErr, err)
					}
				}
				err := env.deliverPack(t.Context(), set)
				return errors.Join(err, sendErr)
			})
			if peak := env.server.PeakFilesInFlight(); peak > 100 {
				t.Errorf("seed %d: %d files in flight", seed, peak)
			}
		})
	}
}
