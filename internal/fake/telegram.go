package fake

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"
)

// TelegramHost is the host of the real Bot API, for Network.Handle.
const TelegramHost = "api.telegram.org"

// Telegram is a Bot API server as one bot sees it. It rejects what the real server rejects, with the
// same descriptions. Its other methods simulate users, expose their chats and inject faults. It is
// safe for concurrent use and starts no goroutine. To use it in a synctest bubble, create it there.
type Telegram struct {
	token, username string
	botID           int64
	shared          *tgSharedState // its mutex also guards every field below

	changed         tgSignal
	chats           map[int64]*tgChat
	files           map[string]*tgFile
	callbackQueries map[string]*tgCallbackQuery
	menus           map[tgMenuKey][]string
	descriptions    map[tgDescriptionKey]string
	updates         tgUpdateQueue
	limits          tgLimits
	faults          tgFaults
}

// tgSharedState is the state that all bots of one server have in common.
type tgSharedState struct {
	mu                     sync.Mutex
	botsByToken            map[string]*Telegram
	lastSequenceNumber     int
	setsByName             map[string]*StickerSet // the key is lowercase
	setsByOwner            map[int64][]*StickerSet
	deletedSetNames        map[string]bool
	acceptsAnyStickerBytes bool
	isLocalMode            bool
}

// NewTelegram returns a server with one bot and no users. The bot's ID is the part of token before the colon.
func NewTelegram(token, username string) *Telegram {
	shared := &tgSharedState{
		botsByToken: map[string]*Telegram{}, setsByName: map[string]*StickerSet{},
		setsByOwner: map[int64][]*StickerSet{}, deletedSetNames: map[string]bool{},
	}
	return shared.addBot(token, username)
}

// AddBot registers another bot on t's server and returns its view. The new bot has its own users,
// chats, faults and file IDs, and its message and update IDs start again. It can read the sets of
// other bots but cannot edit them.
func (t *Telegram) AddBot(token, username string) *Telegram { return t.shared.addBot(token, username) }

func (s *tgSharedState) addBot(token, username string) *Telegram {
	idText, _, _ := strings.Cut(token, ":")
	botID, _ := strconv.ParseInt(idText, 10, 64)
	bot := &Telegram{
		token: token, username: username, botID: botID, shared: s,
		chats:           map[int64]*tgChat{},
		files:           map[string]*tgFile{},
		callbackQueries: map[string]*tgCallbackQuery{},
		menus:           map[tgMenuKey][]string{},
		descriptions:    map[tgDescriptionKey]string{},
		updates:         tgUpdateQueue{nextID: tgFirstUpdateID},
		limits:          tgLimits{floodWaitEndsAt: map[string]time.Time{}},
		faults:          tgFaults{hooks: map[string]TelegramHook{}, callCounts: map[string]int{}},
	}
	bot.withLock(func() { s.botsByToken[token] = bot })
	return bot
}

func (t *Telegram) withLock(action func()) {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	action()
}

// newID returns an ID for a file, album or callback query that is unique on the server.
func (t *Telegram) newID(prefix string) string {
	t.shared.lastSequenceNumber++
	return prefix + strconv.Itoa(t.shared.lastSequenceNumber)
}

// tgSignal is a broadcast that can be used in a select. The server's mutex guards it.
type tgSignal struct{ channel chan struct{} }

// subscribe returns a channel that the next broadcast closes.
func (s *tgSignal) subscribe() <-chan struct{} {
	if s.channel == nil {
		s.channel = make(chan struct{})
	}
	return s.channel
}

func (s *tgSignal) broadcast() {
	if s.channel != nil {
		close(s.channel)
		s.channel = nil
	}
}

// WaitUntil evaluates condition now and after every change, and returns when it is true or ctx ends.
// With many chats, WaitForChat is cheaper.
func (t *Telegram) WaitUntil(ctx context.Context, condition func() bool) error {
	return t.waitForSignal(ctx, &t.changed, condition)
}

// WaitForChat is WaitUntil for the transcript of an existing chat. It evaluates condition after every
// change to that chat or to a set that its user owns.
func (t *Telegram) WaitForChat(ctx context.Context, chatID int64, condition func([]Message) bool) error {
	var signal *tgSignal
	t.withLock(func() { signal = &t.chats[chatID].changed })
	return t.waitForSignal(ctx, signal, func() bool { return condition(t.ListMessages(chatID)) })
}

func (t *Telegram) waitForSignal(ctx context.Context, signal *tgSignal, condition func() bool) error {
	for {
		var changed <-chan struct{}
		t.withLock(func() { changed = signal.subscribe() })
		if condition() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// notifyChange wakes WaitUntil, and WaitForChat for chat unless it is nil.
func (t *Telegram) notifyChange(chat *tgChat) {
	if chat != nil {
		chat.changed.broadcast()
	}
	t.changed.broadcast()
}
