package telegram_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/fake"
)

var sharedSet = telegram.SharedSet{OwnerID: 1, Name: telegram.BuildSetName("shared", username), Title: "Gala"}

func (env *environment) listSharedContents() (contents []string) {
	set, _ := env.server.GetStickerSet(sharedSet.Name)
	for _, sticker := range set.Stickers {
		contents = append(contents, string(sticker.Data))
	}
	return contents
}

func TestAddToSharedSetFillsSetAndIsIdempotent(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		stickers := newStickers(1, telegram.MaxSetStickerCount+1)
		var uniqueIDs []string
		for i, sticker := range stickers[:telegram.MaxSetStickerCount] {
			stickers[i].Data = slices.Concat(sticker.Data, make([]byte, i/2)) // pairs have equal sizes
			uniqueID, err := env.AddToSharedSet(t.Context(), sharedSet, stickers[i])
			requireNoError(t, err)
			uniqueIDs = append(uniqueIDs, uniqueID)
		}
		_, err := env.AddToSharedSet(t.Context(), sharedSet, stickers[telegram.MaxSetStickerCount])
		assertErrorIs(t, err, telegram.ErrSetFull)

		for _, staleLookupCount := range []int{0, 1} {
			env.server.FailNext(lookupMethod, staleLookupCount, setInvalid)
			uniqueID, err := env.AddToSharedSet(t.Context(), sharedSet, stickers[4])
			requireNoError(t, err)
			assertEqual(t, "unique ID of a repeated sticker", uniqueID, uniqueIDs[4])
		}
		assertEqual(t, "sticker count", len(env.listSharedContents()), telegram.MaxSetStickerCount)
	})
}

func TestSharedSetMatchesModelUnderRandomFaults(t *testing.T) {
	for seed := range uint64(10) {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			random := rand.New(rand.NewPCG(seed, 4))
			env.server.SetHook("", func(fake.TelegramCall) fake.TelegramFault {
				faults := []fake.TelegramFault{badGateway, serverError, droppedConnection, newFloodWait(time.Minute)}
				if random.IntN(3) > 0 {
					return fake.TelegramFault{}
				}
				fault := faults[random.IntN(len(faults))]
				fault.AfterEffect = random.IntN(2) == 0
				return fault
			})
			var expectedContents, uniqueIDs []string
			for _, sticker := range newStickers(1, 12) {
				uniqueID, err := env.AddToSharedSet(t.Context(), sharedSet, sticker)
				requireNoError(t, err)
				expectedContents, uniqueIDs = append(expectedContents, string(sticker.Data)), append(uniqueIDs, uniqueID)
				if index := random.IntN(2 * len(uniqueIDs)); index < len(uniqueIDs) {
					for range 2 {
						requireNoError(t, env.RemoveFromSet(t.Context(), sharedSet.Name, uniqueIDs[index]))
					}
					expectedContents, uniqueIDs = slices.Delete(expectedContents, index, index+1), slices.Delete(uniqueIDs, index, index+1)
				}
				assertEqual(t, fmt.Sprint("seed ", seed), fmt.Sprint(env.listSharedContents()), fmt.Sprint(expectedContents))
			}
		})
	}
}

func TestAddToSharedSetWaitsForDeliveries(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		env.server.FailNext(createMethod, 1, fake.TelegramFault{Delay: 20 * time.Second})
		var delivery sync.WaitGroup
		defer delivery.Wait()
		delivery.Go(func() { assertErrorIs(t, env.deliverPack(t.Context(), newSet(1)), nil) })
		synctest.Wait()
		_, err := env.AddToSharedSet(t.Context(), sharedSet, newStickers(1, 1)[0])
		requireNoError(t, err)
		env.assertElapsed(t, 20*time.Second, 21*time.Second)
	})
}

func TestRejectedDeletionReturnsError(t *testing.T) {
	for _, description := range []string{"Bad Request: STICKERSET_INVALID", "Bad Request: STICKERSET_NOT_MODIFIED", "Bad Request: PEER_ID_INVALID"} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			uniqueID, err := env.AddToSharedSet(t.Context(), sharedSet, newStickers(1, 1)[0])
			requireNoError(t, err)
			for _, method := range []string{"deleteStickerFromSet", "deleteStickerSet"} {
				env.server.FailNext(method, allCalls, fake.NewTelegramRejection(http.StatusBadRequest, description))
			}
			for _, err := range []error{env.RemoveFromSet(t.Context(), sharedSet.Name, uniqueID), env.DeleteSet(t.Context(), sharedSet.Name)} {
				if err == nil {
					t.Errorf("%s was reported as success", description)
				}
			}
		})
	}
}

func TestInvalidOwnerIsNotReportedAsUnreachableChat(t *testing.T) {
	for _, description := range []string{"Bad Request: user not found", "Bad Request: PEER_ID_INVALID"} {
		runInEnvironment(t, func(t *testing.T, env *environment) {
			env.server.SetHook("", func(fake.TelegramCall) fake.TelegramFault {
				return fake.NewTelegramRejection(http.StatusBadRequest, description)
			})
			_, err := env.EnsureSet(t.Context(), newSet(1))
			assertErrorIs(t, err, telegram.ErrSetOwnerInvalid)
			assertEqual(t, "is ErrChatUnreachable", errors.Is(err, telegram.ErrChatUnreachable), false)
			_, err = env.SendText(t.Context(), telegram.ToChat(1), telegram.PriorityReply, helloText)
			assertErrorIs(t, err, telegram.ErrChatUnreachable)
		})
	}
}

func TestDownloadBytesReturnsStickersOfReceivedStickersSet(t *testing.T) {
	runInEnvironment(t, func(t *testing.T, env *environment) {
		_, err := env.GetSet(t.Context(), newSet(1).Name)
		assertErrorIs(t, err, telegram.ErrSetNotFound)
		requireNoError(t, env.deliverPack(t.Context(), newSet(1)))
		env.user.SendSetSticker(newSet(1).Name, 3)
		env.server.FailNext("download", 2, truncatedResponse)

		storedStickers, err := env.GetSet(t.Context(), pollLastUpdate(t, env.Client).Message.Sticker.SetName)
		requireNoError(t, err)
		var actual []telegram.Sticker
		for _, stored := range storedStickers {
			data, err := env.DownloadBytes(t.Context(), stored.FileID)
			requireNoError(t, err)
			actual = append(actual, telegram.Sticker{Data: data, Emoji: []string{stored.Emoji}})
		}
		expected := newStickers(1, 18)
		for i := range expected {
			expected[i].Emoji = expected[i].Emoji[:1]
		}
		assertEqual(t, "stickers", fmt.Sprint(actual), fmt.Sprint(expected))
	})
}
